#pragma once

// A role's pod template, read in one way for the guard and for the pod. A template that is wrong
// throws std::invalid_argument, or Json::exception for a value of the wrong type.

#include "plugins/kubernetes/objects/objects.h"

namespace rota::kube {

/// How a template and a manifest name what the config's `gpuResource` names.
inline constexpr const char* kTemplateGpu = "nvidia.com/gpu";

/// Without its null fields. No text gives a template with one empty container.
Json readTemplate(const std::string& text);

/// Null if `object` has no such field.
const Json& fieldOf(const Json& object, const std::string& key);

/// Empty if `object` has no such field.
std::string textOfField(const Json& object, const std::string& key);

/// In `spec.containers`: the one that kContainerAnnotation names, or else the first.
std::size_t mainIndexOf(const Json& podTemplate);

/// A quantity times `scale`.
std::int64_t amountOf(const Json& quantity, std::int64_t scale = 1);

/// What is left of the pod's booking for its main container, beside the sidecars.
Resources shareOfMain(const Json& podTemplate, const Resources& booked);

/// As a container's requests, without the amounts that are zero.
Json resourceListOf(const Resources& resources, const std::string& gpuResource);

}  // namespace rota::kube
