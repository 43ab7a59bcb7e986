# Generated from the schemas by rpc/python/write-record-types.

from dataclasses import dataclass
from datetime import datetime, timedelta

from rota.errors import Refused

@dataclass(frozen=True, kw_only=True)
class AccessReply:
    user: str
    user_key: str
    host_public_key: str
    token: str
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class AddedEndpoint:
    spec: EndpointSpec
    position: int

@dataclass(frozen=True, kw_only=True)
class AllowedMounts:
    host_paths: list[str]
    nfs: list[str]
    stores: bool

@dataclass(frozen=True, kw_only=True)
class AllowedReply:
    actions: list[str]
    highest_priority: int
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class ArraySpec:
    tasks: list[TaskRange]
    parallel: int | None
    max_failed: int | None
    shared_retries: bool

@dataclass(frozen=True, kw_only=True)
class AttemptBound(Event):
    task: int
    role: str
    index: int
    attempt: int
    node: str

@dataclass(frozen=True, kw_only=True)
class AttemptEnded(Event):
    task: int
    role: str
    index: int
    attempt: int
    state: str
    reason: str
    exit: Exit | None

@dataclass(frozen=True, kw_only=True)
class AttemptKey:
    epoch: int
    job: int
    task: int
    role: str
    index: int
    attempt: int

@dataclass(frozen=True, kw_only=True)
class AttemptOutput:
    chunk: OutputChunk
    complete: bool

@dataclass(frozen=True, kw_only=True)
class AttemptStarted(Event):
    task: int
    role: str
    index: int
    attempt: int
    started_at: datetime

@dataclass(frozen=True, kw_only=True)
class AttemptWaiting(Event):
    task: int
    role: str
    index: int
    attempt: int
    reason: str
    message: str

@dataclass(frozen=True, kw_only=True)
class AuthorityCreated(Event):
    secret: str

@dataclass(frozen=True, kw_only=True)
class BackoffEnded(Event):
    task: int

@dataclass(frozen=True, kw_only=True)
class BackupPiece:
    path: str
    bytes: bytes

@dataclass(frozen=True, kw_only=True)
class BackupReply:
    position: int
    bytes: int
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class BookedPort:
    name: str
    number: int
    fixed: bool
    own: bool

@dataclass(frozen=True, kw_only=True)
class Booking:
    node: str
    boot: str
    resources: Resources
    gpus: list[int]
    ports: list[BookedPort]

@dataclass(frozen=True, kw_only=True)
class BookingsWanted(Event):
    count: int

@dataclass(frozen=True, kw_only=True)
class BrowseReply:
    jobs: list[JobRow]
    next: int | None
    unfinished: list[StateCount]
    position: int
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class Calls:
    pool: int
    actor: bool
    name: str
    keep_idle: timedelta

@dataclass(frozen=True, kw_only=True)
class ClusterConfigured(Event):
    scheduler: SchedulerConfig
    quarantine: QuarantineConfig
    kubernetes: KubernetesConfig
    retention: Retention

@dataclass(frozen=True, kw_only=True)
class Condition:
    type: str
    status: bool
    reason: str
    time: datetime

@dataclass(frozen=True, kw_only=True)
class ConditionStatus:
    type: str
    status: bool
    reason: str
    message: str
    time: datetime

@dataclass(frozen=True, kw_only=True)
class ControlReply:
    results: list[JobResult]

@dataclass(frozen=True, kw_only=True)
class ControllerStarted(Event):
    version: str
    home: str
    epoch: int
    node_timeout: timedelta

@dataclass(frozen=True, kw_only=True)
class ControllerStatus:
    version: str
    pid: int
    position: int
    home: str
    http: str
    digest: str
    user: str
    admin: bool
    listen: str
    kubernetes: str
    kubernetes_problem: str
    dashboard: str

@dataclass(frozen=True, kw_only=True)
class Copy:
    from_: str
    to: str

@dataclass(frozen=True, kw_only=True)
class Credential:
    serial: str
    role: str
    name: str
    expires_at: datetime
    revoked: bool

@dataclass(frozen=True, kw_only=True)
class CredentialIssued(Event):
    serial: str
    role: str
    name: str
    expires_at: datetime
    revoked: bool
    by: str

@dataclass(frozen=True, kw_only=True)
class CredentialReply:
    credential: Credential
    bundle: str
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class CredentialRevoked(Event):
    serial: str
    by: str

@dataclass(frozen=True, kw_only=True)
class CredentialsReply:
    credentials: list[Credential]
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class Demand:
    resources: Resources
    gpu_type: str
    node_selector: dict[str, str]
    pending: int
    infeasible: int
    over_quota: int
    calls: int

@dataclass(frozen=True, kw_only=True)
class DemandReply:
    demand: list[Demand]

@dataclass(frozen=True, kw_only=True)
class DependencyFinished(Event):
    dependency: int

@dataclass(frozen=True, kw_only=True)
class DltsOptions:
    email: str
    job_path: str
    work_path: str
    data_path: str
    host_network: bool

@dataclass(frozen=True, kw_only=True)
class DoneReply:
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class ElasticOptions:
    min_replicas: int | None
    max_replicas: int | None
    max_restarts: int | None
    backend: str
    host: str
    port: int | None
    id: str
    conf: str
    standalone: bool

@dataclass(frozen=True, kw_only=True)
class EndedJob:
    id: int
    name: str
    state: str
    reason: str
    exit_code: int | None

@dataclass(frozen=True, kw_only=True)
class Endpoint:
    id: str
    name: str
    kind: str
    task: int
    role: str
    index: int
    state: str
    host: str
    port: int | None
    message: str

@dataclass(frozen=True, kw_only=True)
class EndpointAdded(Event):
    kind: str
    name: str
    port: int | None
    role: str
    directory: str
    by: str

@dataclass(frozen=True, kw_only=True)
class EndpointChanged(Event):
    id: str
    name: str
    kind: str
    task: int
    role: str
    index: int
    state: str
    host: str
    port: int | None
    message: str

@dataclass(frozen=True, kw_only=True)
class EndpointSpec:
    kind: str
    name: str
    port: int | None
    role: str
    directory: str

@dataclass(frozen=True, kw_only=True)
class EndpointStatus:
    id: str
    kind: str
    name: str
    pod: str
    state: str
    host: str
    port: int | None
    message: str

@dataclass(frozen=True, kw_only=True)
class Event:
    position: int
    time: datetime
    clock: int
    job: int | None
    continued: bool
    type: str

@dataclass(frozen=True, kw_only=True)
class EventsPruned(Event):
    through: int

@dataclass(frozen=True, kw_only=True)
class Exit:
    cause: str
    code: int | None
    signal: str
    message: str
    started_at: datetime | None
    ended_at: datetime | None
    output_cut: bool
    data_lost: bool

@dataclass(frozen=True, kw_only=True)
class Explanation:
    id: int
    state: str
    reason: str
    message: str
    details: list[str]
    hint: str
    failure: PodStatus | None
    last_lines: list[str]
    position: int | None
    expected_start: datetime | None

@dataclass(frozen=True, kw_only=True)
class Failure:
    epoch: int
    job: int
    task: int
    role: str
    index: int
    attempt: int
    node: str
    reason: str
    exit: Exit

@dataclass(frozen=True, kw_only=True)
class Gang:
    task: int
    epoch: int
    attempt: int
    phase: str
    pods: list[Pod]
    live_pods: int
    unstarted_pods: int
    unfinished_pods: int
    stop_reason: str
    restarting: bool
    retries_spent: int
    losses: int
    placed_clock: int
    ready_clock: int
    outcome: str
    stalled: bool
    failed_on: list[str]
    delegated: bool
    start_clock: int | None
    outraced_on: list[str]

@dataclass(frozen=True, kw_only=True)
class GangEnded(Event):
    task: int
    outcome: str
    failed_rank: int | None

@dataclass(frozen=True, kw_only=True)
class GangPlaced(Event):
    task: int
    epoch: int
    attempt: int
    pods: list[Placement]
    reservation: int | None

@dataclass(frozen=True, kw_only=True)
class GangRequeued(Event):
    task: int
    reason: str
    charged: bool
    backoff: timedelta
    losses: int
    failed_rank: int | None

@dataclass(frozen=True, kw_only=True)
class GangStalled(Event):
    task: int
    stalled: bool

@dataclass(frozen=True, kw_only=True)
class GangStopping(Event):
    task: int
    reason: str
    for_job: int | None

@dataclass(frozen=True, kw_only=True)
class Gpu:
    number: int
    type: str

@dataclass(frozen=True, kw_only=True)
class GroupUpdated(Event):
    by: str
    min_member: int | None
    min_resources: Resources | None

@dataclass(frozen=True, kw_only=True)
class Holder:
    epoch: int
    job: int
    task: int
    role: str
    index: int
    attempt: int
    name: str
    owner: str
    queue: str
    node: str
    asked: Resources
    gpus: list[int]
    started_at: datetime | None
    cpu: float | None
    memory: int | None
    gpu: float | None
    gpu_memory: int | None

@dataclass(frozen=True, kw_only=True)
class HoldersReply:
    holders: list[Holder]
    more: bool

@dataclass(frozen=True, kw_only=True)
class HomeRestored(Event):
    last_job: int

@dataclass(frozen=True, kw_only=True)
class InsightReply:
    document: str
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class InsightStored(Event):
    by: str
    bytes: int

@dataclass(frozen=True, kw_only=True)
class Job:
    id: int
    submission: Submission | None
    client: str
    state: str
    reason: str
    actor: str
    priority: int
    age: int
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    conditions: list[Condition]
    waiting_for: list[int]
    waiting_tasks: list[TaskRange]
    finished_tasks: list[TaskRange]
    failed_tasks: list[TaskRange]
    gangs: list[Gang]
    placed_gangs: int
    running_gangs: int
    restarting_gangs: int
    attempt_base: int
    highest_attempt: int
    retries_spent: int
    failure: Failure | None
    failed_dependency: int | None
    exit_code: int | None
    original: Submission | None
    approval: str
    reservations: int
    waits_since: int
    claimed_gpus: float
    next_pod: JobSpec | None
    active_clock: int | None
    access: JobAccess | None

@dataclass(frozen=True, kw_only=True)
class JobAccess:
    added: list[AddedEndpoint]
    endpoints: list[Endpoint]

@dataclass(frozen=True, kw_only=True)
class JobApproved(Event):
    by: str

@dataclass(frozen=True, kw_only=True)
class JobEnded(Event):
    state: str
    reason: str
    exit_code: int | None
    dependency: int | None

@dataclass(frozen=True, kw_only=True)
class JobFileReply:
    spec: JobSpec
    warnings: list[str]
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class JobKilling(Event):
    reason: str
    by: str

@dataclass(frozen=True, kw_only=True)
class JobPaused(Event): ...

@dataclass(frozen=True, kw_only=True)
class JobPausing(Event):
    by: str
    restored: bool

@dataclass(frozen=True, kw_only=True)
class JobResult:
    id: int
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class JobResumed(Event):
    by: str

@dataclass(frozen=True, kw_only=True)
class JobRetried(Event):
    by: str
    archived: Job | None
    waiting_for: list[int]

@dataclass(frozen=True, kw_only=True)
class JobRow:
    id: int
    name: str
    owner: str
    queue: str
    state: str
    priority: int
    exit_code: int | None
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    paused_by_restore: bool
    reason: str
    message: str
    resources: Resources

@dataclass(frozen=True, kw_only=True)
class JobScaled(Event):
    role: str
    replicas: int
    by: str

@dataclass(frozen=True, kw_only=True)
class JobSpec:
    name: str
    queue: str
    priority: int
    suspend: bool
    after: list[int]
    array: ArraySpec | None
    retries: int
    backoff: timedelta
    retry_lost: bool
    time_limit: timedelta | None
    stop: StopPolicy
    directory: str
    env: dict[str, str]
    roles: dict[str, Role]
    preemptible: bool
    node_selector: dict[str, str]
    exclude_nodes: list[str]
    within: str
    start_deadline: timedelta
    stall_limit: timedelta | None
    on_stall: str
    time_warning: TimeWarning | None
    retry_rules: list[RetryRule]
    on_end: list[str]
    kind: str
    framework: str
    mpi: MpiOptions | None
    pytorch: PytorchOptions | None
    tensorflow: TensorflowOptions | None
    dlts: DltsOptions | None
    success: str
    deadline: timedelta | None
    managed_by: str
    input: str
    endpoints: list[EndpointSpec]
    ssh_keys: list[str]
    mounts: list[Mount]
    stage_in: list[Copy]
    stage_out: list[Copy]
    secrets: dict[str, dict[str, str]]
    kubernetes: KubernetesOptions | None

@dataclass(frozen=True, kw_only=True)
class JobStatus:
    id: int
    name: str
    owner: str
    queue: str
    state: str
    priority: int
    exit_code: int | None
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    paused_by_restore: bool
    reason: str
    message: str
    retries_spent: int
    attached: bool
    directory: str
    conditions: list[ConditionStatus]
    pods: list[PodStatus]
    tasks: TaskCounts | None
    spec: JobSpec
    endpoints: list[EndpointStatus]
    pool: Pool | None
    calls: Calls | None

@dataclass(frozen=True, kw_only=True)
class JobSubmitted(Event):
    owner: str
    spec: JobSpec
    directory: str
    request_key: str
    inherited_secret: str
    given_secret: str
    on_end_of: EndedJob | None
    pool: Pool | None
    calls: Calls | None
    client: str
    waiting_for: list[int]

@dataclass(frozen=True, kw_only=True)
class JobSummary:
    id: int
    name: str
    owner: str
    queue: str
    state: str
    priority: int
    exit_code: int | None
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    paused_by_restore: bool

@dataclass(frozen=True, kw_only=True)
class JobUpdated(Event):
    by: str
    queue: str
    time_limit: timedelta | None

@dataclass(frozen=True, kw_only=True)
class JobsPruned(Event):
    jobs: list[int]

@dataclass(frozen=True, kw_only=True)
class KeepLimit:
    age: timedelta | None
    size: int | None

@dataclass(frozen=True, kw_only=True)
class KubernetesAway(Event):
    problem: str

@dataclass(frozen=True, kw_only=True)
class KubernetesConfig:
    tools_image: str
    accounts: dict[str, PodAccount]
    default_uid: int | None
    node_selector: dict[str, str]
    gpu_resource: str
    gpu_type_label: str
    cluster_domain: str
    store_driver: str

@dataclass(frozen=True, kw_only=True)
class KubernetesNode:
    held_by_others: Resources
    pods: int
    taints: list[Taint]
    cordoned: bool

@dataclass(frozen=True, kw_only=True)
class KubernetesOptions:
    host_network: bool
    account: bool
    sudo: bool
    run_as_user: int | None
    pull_secrets: list[str]
    tolerations: list[Taint]
    ssh_auth_mount_path: str
    min_member: int | None
    min_resources: Resources | None
    scheduler_queue: str
    priority_class: str
    schedule_timeout: timedelta | None
    leave: list[str]

@dataclass(frozen=True, kw_only=True)
class KubernetesRules:
    placement: str
    scheduler_name: str
    scheduler_queue: str
    priority_class: str
    allow: list[str]
    pull_secrets: list[str]
    tolerations: list[Taint]
    max_pending: int

@dataclass(frozen=True, kw_only=True)
class ListReply:
    jobs: list[JobSummary]
    next: int | None
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class LoginReply:
    url: str
    expires_at: datetime
    certificate: str
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class Mount:
    path: str
    host_path: str
    nfs: str
    store: str
    volume: str
    sub_path: str
    read_only: bool
    create: bool
    multi_pod: bool
    optional: bool
    roles: list[str]
    claim: str

@dataclass(frozen=True, kw_only=True)
class MpiOptions:
    slots: int | None
    launcher_as_worker: bool

@dataclass(frozen=True, kw_only=True)
class NodeInfo:
    name: str
    address: str
    boot: str
    capacity: Resources
    gpus: list[Gpu]
    limits: str
    limits_problem: str
    labels: dict[str, str]
    only_for: str
    health_problem: str
    ports: PortRange
    features: list[str]
    host_paths: list[str]
    kubernetes: KubernetesNode | None

@dataclass(frozen=True, kw_only=True)
class NodeJoined(Event):
    node: str
    info: NodeInfo

@dataclass(frozen=True, kw_only=True)
class NodeLost(Event):
    node: str

@dataclass(frozen=True, kw_only=True)
class NodeModeSet(Event):
    node: str
    mode: str
    by: str
    note: str

@dataclass(frozen=True, kw_only=True)
class NodeResized(Event):
    node: str
    capacity: Resources
    held_by_others: Resources
    pods: int

@dataclass(frozen=True, kw_only=True)
class NodeStatus:
    name: str
    state: str
    capacity: Resources
    free: Resources
    gpus: list[Gpu]
    pods: int
    limits: str
    limits_problem: str
    mode: str
    message: str
    labels: dict[str, str]
    address: str
    features: list[str]
    kubernetes: KubernetesNode | None
    unknown_pods: list[AttemptKey]

@dataclass(frozen=True, kw_only=True)
class NodeSuspected(Event):
    node: str

@dataclass(frozen=True, kw_only=True)
class NodeUnreachable(Event):
    node: str

@dataclass(frozen=True, kw_only=True)
class NodesReply:
    nodes: list[NodeStatus]

@dataclass(frozen=True, kw_only=True)
class OutputChunk:
    out: bytes
    err: bytes
    out_offset: int
    err_offset: int
    more: bool
    problem: str
    absent: bool

@dataclass(frozen=True, kw_only=True)
class OutputReply:
    outputs: list[AttemptOutput]
    job_changed: bool
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class Placement:
    role: str
    index: int
    node: str
    boot: str
    resources: Resources
    gpus: list[int]
    ports: list[BookedPort]

@dataclass(frozen=True, kw_only=True)
class Pod:
    role: str
    index: int
    booking: Booking
    state: str
    reason: str
    started_at: datetime | None
    exit: Exit | None
    wait: PodWait | None
    partner: AttemptKey | None
    ready: bool
    used: bool

@dataclass(frozen=True, kw_only=True)
class PodAccount:
    name: str
    uid: int | None
    gid: int | None

@dataclass(frozen=True, kw_only=True)
class PodStatus:
    name: str
    epoch: int
    job: int
    task: int
    role: str
    index: int
    attempt: int
    node: str
    state: str
    reason: str
    message: str
    exit_code: int | None
    gpus: list[int]
    started_at: datetime | None
    ended_at: datetime | None
    output_cut: bool
    worker: AttemptKey | None
    booking: AttemptKey | None

@dataclass(frozen=True, kw_only=True)
class PodWait:
    reason: str
    message: str

@dataclass(frozen=True, kw_only=True)
class Pool:
    key: str
    serial: str
    setup_timeout: timedelta
    prestarted: list[str]

@dataclass(frozen=True, kw_only=True)
class PoolPrestarted(Event):
    nodes: list[str]
    by: str

@dataclass(frozen=True, kw_only=True)
class PortRange:
    first: int
    count: int

@dataclass(frozen=True, kw_only=True)
class PriorityChanged(Event):
    priority: int
    by: str

@dataclass(frozen=True, kw_only=True)
class PytorchOptions:
    procs_per_node: str
    elastic: ElasticOptions | None

@dataclass(frozen=True, kw_only=True)
class QuarantineConfig:
    after: int
    most: int | None

@dataclass(frozen=True, kw_only=True)
class Queue:
    name: str
    members: list[str]
    admins: list[str]
    quota: Quota
    gpus_per_user: float | None
    gpu_type: str
    on_end: list[str]
    storage: Storage
    kubernetes: KubernetesRules
    environment_secret: str
    closed: bool

@dataclass(frozen=True, kw_only=True)
class QueueConfigured(Event):
    queue: Queue

@dataclass(frozen=True, kw_only=True)
class QueueStatus:
    name: str
    members: list[str]
    admins: list[str]
    quota: Quota
    gpus_per_user: float | None
    gpu_type: str
    on_end: list[str]
    storage: Storage
    kubernetes: KubernetesRules
    closed: bool
    used: Resources
    borrowed: Resources
    unapproved: int
    queued: int
    running: int

@dataclass(frozen=True, kw_only=True)
class QueuesReply:
    queues: list[QueueStatus]
    usage: list[UsageStatus]

@dataclass(frozen=True, kw_only=True)
class Quota:
    cpu: float | None
    memory: int | None
    gpu: float | None
    custom: dict[str, int]

@dataclass(frozen=True, kw_only=True)
class ReservationDropped(Event):
    reservation: int

@dataclass(frozen=True, kw_only=True)
class Resources:
    cpu: float
    memory: int
    gpu: float
    custom: dict[str, int]

@dataclass(frozen=True, kw_only=True)
class Retention:
    events: KeepLimit
    archive: KeepLimit
    output: KeepLimit

@dataclass(frozen=True, kw_only=True)
class RetryRule:
    exit_codes: list[int]
    reasons: list[str]
    action: str

@dataclass(frozen=True, kw_only=True)
class Role:
    name: str
    replicas: int
    command: list[str]
    resources: Resources | None
    gpu_type: str
    daemon: bool
    env: dict[str, str]
    image: str
    vital: bool
    wait_for_ssh: bool
    ports: list[str]
    expand: bool
    pod_template: str
    entrypoint: bool
    own_sshd: bool

@dataclass(frozen=True, kw_only=True)
class RoomReserved(Event):
    kind: str
    pods: list[Placement]
    ready_clock: int | None
    overdue: bool

@dataclass(frozen=True, kw_only=True)
class SchedulerConfig:
    policies: list[str]
    fair_share_half_life: timedelta
    max_overtakes: int

@dataclass(frozen=True, kw_only=True)
class SecretDeleted(Event):
    owner: str
    name: str
    by: str

@dataclass(frozen=True, kw_only=True)
class SecretName:
    reference: str
    owner: str
    name: str
    stored_at: datetime

@dataclass(frozen=True, kw_only=True)
class SecretStored(Event):
    owner: str
    name: str
    by: str

@dataclass(frozen=True, kw_only=True)
class SecretsReply:
    secrets: list[SecretName]

@dataclass(frozen=True, kw_only=True)
class SessionOutput:
    out: bytes
    err: bytes
    exit_code: int | None
    problem: str
    attached_at: StreamOffsets | None

@dataclass(frozen=True, kw_only=True)
class ShowReply:
    job: JobStatus
    position: int
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class StartDeferred(Event):
    task: int

@dataclass(frozen=True, kw_only=True)
class StateCount:
    state: str
    jobs: int

@dataclass(frozen=True, kw_only=True)
class StopPolicy:
    signal: str
    grace: timedelta

@dataclass(frozen=True, kw_only=True)
class Storage:
    mounts: list[Mount]
    volumes: dict[str, Volume]
    allow_mounts: AllowedMounts

@dataclass(frozen=True, kw_only=True)
class StreamOffsets:
    input: int
    out: int
    err: int

@dataclass(frozen=True, kw_only=True)
class Submission:
    owner: str
    spec: JobSpec
    directory: str
    request_key: str
    inherited_secret: str
    given_secret: str
    on_end_of: EndedJob | None
    pool: Pool | None
    calls: Calls | None

@dataclass(frozen=True, kw_only=True)
class SubmitReply:
    results: list[JobResult]

@dataclass(frozen=True, kw_only=True)
class Taint:
    key: str
    value: str
    effect: str

@dataclass(frozen=True, kw_only=True)
class TaskCounts:
    total: int
    queued: int
    scheduling: int
    running: int
    paused: int
    finished: int
    failed: int
    killed: int
    failed_tasks: str

@dataclass(frozen=True, kw_only=True)
class TaskRange:
    first: int
    last: int

@dataclass(frozen=True, kw_only=True)
class TensorflowOptions:
    dynamic_workers: bool
    all_workers: bool

@dataclass(frozen=True, kw_only=True)
class TimeWarning:
    signal: str
    before: timedelta

@dataclass(frozen=True, kw_only=True)
class UnknownPodEnded(Event):
    node: str
    pod: AttemptKey
    exit_code: int | None

@dataclass(frozen=True, kw_only=True)
class UnknownPodFound(Event):
    node: str
    pod: AttemptKey

@dataclass(frozen=True, kw_only=True)
class UsageStatus:
    user: str
    queue: str
    gpu_hours: float
    cpu_hours: float

@dataclass(frozen=True, kw_only=True)
class Volume:
    name: str
    host_path: str
    nfs: str
    store: str
    read_only: bool
    claim: str

@dataclass(frozen=True, kw_only=True)
class WaitReply:
    reached: bool
    job: JobSummary
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class WatchReply:
    events: list[Event]
    position: int
    refusal: Refused | None
    start: int

@dataclass(frozen=True, kw_only=True)
class WhyReply:
    explanation: Explanation
    refusal: Refused | None

@dataclass(frozen=True, kw_only=True)
class WorkerBooked(Event):
    task: int
    booking: AttemptKey

@dataclass(frozen=True, kw_only=True)
class WorkerReady(Event):
    task: int

@dataclass(frozen=True, kw_only=True)
class WorkerReleased(Event):
    task: int
