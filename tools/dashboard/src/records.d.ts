// Generated from the schemas by write-record-types.js.

export type AccessReply = {
  user: string;
  userKey: string;
  hostPublicKey: string;
  token: string;
  refusal: Refusal | null;
};

export type AddedEndpoint = {
  spec: EndpointSpec;
  position: number;
};

export type AllowedMounts = {
  hostPaths: string[];
  nfs: string[];
  stores: boolean;
};

export type AllowedReply = {
  actions: string[];
  highestPriority: number;
  refusal: Refusal | null;
};

export type Approval = "unchecked" | "pending" | "allowed" | "approved";

export type ArraySpec = {
  tasks: TaskRange[];
  parallel: number | null;
  maxFailed: number | null;
  sharedRetries: boolean;
};

export type AttemptBound = {
  task: number;
  role: string;
  index: number;
  attempt: number;
  node: string;
};

export type AttemptEnded = {
  task: number;
  role: string;
  index: number;
  attempt: number;
  state: PodState;
  reason: Reason;
  exit: Exit | null;
};

export type AttemptKey = {
  epoch: number;
  job: number;
  task: number;
  role: string;
  index: number;
  attempt: number;
};

export type AttemptOutput = {
  chunk: OutputChunk;
  complete: boolean;
};

export type AttemptStarted = {
  task: number;
  role: string;
  index: number;
  attempt: number;
  startedAt: string;
};

export type AttemptWaiting = PodWait & {
  task: number;
  role: string;
  index: number;
  attempt: number;
};

export type AuthorityCreated = {
  secret: string;
};

export type BackoffEnded = {
  task: number;
};

export type BookedPort = {
  name: string;
  number: number;
  fixed: boolean;
  own: boolean;
};

export type Booking = {
  node: string;
  boot: string;
  resources: Resources;
  gpus: number[];
  ports: BookedPort[];
};

export type BookingsWanted = {
  count: number;
};

export type BrowseReply = {
  jobs: JobRow[];
  next: number | null;
  unfinished: StateCount[];
  position: number;
  refusal: Refusal | null;
};

export type BrowseRequest = {
  before: number | null;
  limit: number;
  all: boolean;
  owner: string;
  queue: string;
  state: string;
  name: string;
};

export type Calls = {
  pool: number;
  actor: boolean;
  name: string;
  keepIdle: number;
};

export type ClusterConfigured = {
  scheduler: SchedulerConfig;
  quarantine: QuarantineConfig;
  kubernetes: KubernetesConfig;
  retention: Retention;
};

export type Condition = {
  type: ConditionType;
  status: boolean;
  reason: Reason;
  time: string;
};

export type ConditionStatus = {
  type: string;
  status: boolean;
  reason: string;
  message: string;
  time: string;
};

export type ConditionType = "Created" | "Running" | "Restarting" | "Suspended" | "Succeeded" | "Failed";

export type ControlReply = {
  results: JobResult[];
};

export type ControlRequest = {
  action: JobAction;
  jobs: number[];
  priority: number;
};

export type ControllerStarted = {
  version: string;
  home: string;
  epoch: number;
  nodeTimeout: number;
};

export type ControllerStatus = {
  version: string;
  pid: number;
  position: number;
  home: string;
  http: string;
  digest: string;
  user: string;
  admin: boolean;
  listen: string;
  kubernetes: string;
  kubernetesProblem: string;
  dashboard: string;
};

export type Copy = {
  from: string;
  to: string;
};

export type Credential = {
  serial: string;
  role: CredentialRole;
  name: string;
  expiresAt: string;
  revoked: boolean;
};

export type CredentialIssued = Credential & {
  by: string;
};

export type CredentialRevoked = {
  serial: string;
  by: string;
};

export type CredentialRole = "user" | "admin" | "node";

export type Demand = {
  resources: Resources;
  gpuType: string;
  nodeSelector: Record<string, string>;
  pending: number;
  infeasible: number;
  overQuota: number;
  calls: number;
};

export type DemandReply = {
  demand: Demand[];
};

export type DemandRequest = object;

export type DependencyFinished = {
  dependency: number;
};

export type DltsOptions = {
  email: string;
  jobPath: string;
  workPath: string;
  dataPath: string;
  hostNetwork: boolean;
};

export type DoneReply = {
  refusal: Refusal | null;
};

export type ElasticOptions = {
  minReplicas: number | null;
  maxReplicas: number | null;
  maxRestarts: number | null;
  backend: string;
  host: string;
  port: number | null;
  id: string;
  conf: string;
  standalone: boolean;
};

export type EndedJob = {
  id: number;
  name: string;
  state: JobState;
  reason: Reason;
  exitCode: number | null;
};

export type Endpoint = {
  id: string;
  name: string;
  kind: EndpointKind;
  task: number;
  role: string;
  index: number;
  state: EndpointState;
  host: string;
  port: number | null;
  message: string;
};

export type EndpointAdded = EndpointSpec & {
  by: string;
};

export type EndpointChanged = Endpoint;

export type EndpointKind = "port" | "ssh" | "jupyter" | "tensorboard";

export type EndpointSpec = {
  kind: EndpointKind;
  name: string;
  port: number | null;
  role: string;
  directory: string;
};

export type EndpointState = "pending" | "running" | "stopped";

export type EndpointStatus = {
  id: string;
  kind: string;
  name: string;
  pod: string;
  state: string;
  host: string;
  port: number | null;
  message: string;
};

export type EventsPruned = {
  through: number;
};

export type Exit = {
  cause: ExitCause;
  code: number | null;
  signal: string;
  message: string;
  startedAt: string | null;
  endedAt: string | null;
  outputCut: boolean;
  dataLost: boolean;
};

export type ExitCause = "Exited" | "Signaled" | "OutOfMemory" | "TimeLimit" | "StartFailed" | "Stopped" | "Lost" | "Unhealthy" | "Disrupted" | "Outraced";

export type Explanation = {
  id: number;
  state: string;
  reason: string;
  message: string;
  details: string[];
  hint: string;
  failure: PodStatus | null;
  lastLines: string[];
  position: number | null;
  expectedStart: string | null;
};

export type Failure = AttemptKey & {
  node: string;
  reason: Reason;
  exit: Exit;
};

export type Gang = {
  task: number;
  epoch: number;
  attempt: number;
  phase: GangPhase;
  pods: Pod[];
  livePods: number;
  unstartedPods: number;
  unfinishedPods: number;
  stopReason: Reason;
  restarting: boolean;
  retriesSpent: number;
  losses: number;
  placedClock: number;
  readyClock: number;
  outcome: JobState;
  stalled: boolean;
  failedOn: string[];
  delegated: boolean;
  startClock: number | null;
  outracedOn: string[];
};

export type GangEnded = {
  task: number;
  outcome: JobState;
  failedRank: number | null;
};

export type GangPhase = "waiting" | "backoff" | "placed" | "stopping" | "ended";

export type GangPlaced = {
  task: number;
  epoch: number;
  attempt: number;
  pods: Placement[];
  reservation: number | null;
};

export type GangRequeued = {
  task: number;
  reason: Reason;
  charged: boolean;
  backoff: number;
  losses: number;
  failedRank: number | null;
};

export type GangStalled = {
  task: number;
  stalled: boolean;
};

export type GangStopping = {
  task: number;
  reason: Reason;
  forJob: number | null;
};

export type Gpu = {
  number: number;
  type: string;
};

export type GroupUpdated = {
  by: string;
  minMember: number | null;
  minResources: Resources | null;
};

export type HistoryReply = {
  first: LogPoint;
  last: LogPoint;
  at: LogPoint;
  previous: number;
  next: number;
  live: boolean;
  refusal: Refusal | null;
};

export type HistoryRequest = {
  position: number | null;
  time: string | null;
};

export type Holder = AttemptKey & {
  name: string;
  owner: string;
  queue: string;
  node: string;
  asked: Resources;
  gpus: number[];
  startedAt: string | null;
  cpu: number | null;
  memory: number | null;
  gpu: number | null;
  gpuMemory: number | null;
};

export type HoldersReply = {
  holders: Holder[];
  more: boolean;
};

export type HoldersRequest = {
  nodes: string[];
  job: number | null;
  fresh: boolean;
};

export type HomeRestored = {
  lastJob: number;
};

export type InputKind = "none" | "pipe" | "terminal";

export type InsightReply = {
  document: string;
  refusal: Refusal | null;
};

export type InsightRequest = {
  job: number;
  document: string;
};

export type InsightStored = {
  by: string;
  bytes: number;
};

export type Job = {
  id: number;
  submission: Submission | null;
  client: string;
  state: JobState;
  reason: Reason;
  actor: string;
  priority: number;
  age: number;
  submittedAt: string;
  startedAt: string | null;
  endedAt: string | null;
  conditions: Condition[];
  waitingFor: number[];
  waitingTasks: TaskRange[];
  finishedTasks: TaskRange[];
  failedTasks: TaskRange[];
  gangs: Gang[];
  placedGangs: number;
  runningGangs: number;
  restartingGangs: number;
  attemptBase: number;
  highestAttempt: number;
  retriesSpent: number;
  failure: Failure | null;
  failedDependency: number | null;
  exitCode: number | null;
  original: Submission | null;
  approval: Approval;
  reservations: number;
  waitsSince: number;
  claimedGpus: number;
  nextPod: JobSpec | null;
  activeClock: number | null;
  access: JobAccess | null;
};

export type JobAccess = {
  added: AddedEndpoint[];
  endpoints: Endpoint[];
};

export type JobAction = "kill" | "pause" | "resume" | "retry" | "setPriority" | "approve";

export type JobApproved = {
  by: string;
};

export type JobEnded = {
  state: JobState;
  reason: Reason;
  exitCode: number | null;
  dependency: number | null;
};

export type JobKilling = {
  reason: Reason;
  by: string;
};

export type JobKind = "batch" | "service";

export type JobPaused = object;

export type JobPausing = {
  by: string;
  restored: boolean;
};

export type JobRequest = {
  job: number;
  task: number | null;
};

export type JobResult = {
  id: number;
  refusal: Refusal | null;
};

export type JobResumed = {
  by: string;
};

export type JobRetried = {
  by: string;
  archived: Job | null;
  waitingFor: number[];
};

export type JobRow = JobSummary & {
  reason: string;
  message: string;
  resources: Resources;
};

export type JobScaled = {
  role: string;
  replicas: number;
  by: string;
};

export type JobSpec = {
  name: string;
  queue: string;
  priority: number;
  suspend: boolean;
  after: number[];
  array: ArraySpec | null;
  retries: number;
  backoff: number;
  retryLost: boolean;
  timeLimit: number | null;
  stop: StopPolicy;
  directory: string;
  env: Record<string, string>;
  roles: Record<string, Omit<Role, "name">>;
  preemptible: boolean;
  nodeSelector: Record<string, string>;
  excludeNodes: string[];
  within: string;
  startDeadline: number;
  stallLimit: number | null;
  onStall: StallAction;
  timeWarning: TimeWarning | null;
  retryRules: RetryRule[];
  onEnd: string[];
  kind: JobKind;
  framework: string;
  mpi: MpiOptions | null;
  pytorch: PytorchOptions | null;
  tensorflow: TensorflowOptions | null;
  dlts: DltsOptions | null;
  success: SuccessRule;
  deadline: number | null;
  managedBy: string;
  input: InputKind;
  endpoints: EndpointSpec[];
  sshKeys: string[];
  mounts: Mount[];
  stageIn: Copy[];
  stageOut: Copy[];
  secrets: Record<string, Record<string, string>>;
  kubernetes: KubernetesOptions | null;
};

export type JobState = "queued" | "scheduling" | "running" | "pausing" | "paused" | "killing" | "finished" | "failed" | "killed" | "unapproved";

export type JobStatus = JobSummary & {
  reason: string;
  message: string;
  retriesSpent: number;
  attached: boolean;
  directory: string;
  conditions: ConditionStatus[];
  pods: PodStatus[];
  tasks: TaskCounts | null;
  spec: JobSpec;
  endpoints: EndpointStatus[];
  pool: Pool | null;
  calls: Calls | null;
};

export type JobSubmitted = Submission & {
  client: string;
  waitingFor: number[];
};

export type JobSummary = {
  id: number;
  name: string;
  owner: string;
  queue: string;
  state: string;
  priority: number;
  exitCode: number | null;
  submittedAt: string;
  startedAt: string | null;
  endedAt: string | null;
  pausedByRestore: boolean;
};

export type JobUpdated = {
  by: string;
  queue: string;
  timeLimit: number | null;
};

export type JobsPruned = {
  jobs: number[];
};

export type KeepLimit = {
  age: number | null;
  size: number | null;
};

export type KubernetesAway = {
  problem: string;
};

export type KubernetesConfig = {
  toolsImage: string;
  accounts: Record<string, Omit<PodAccount, "name">>;
  defaultUid: number | null;
  nodeSelector: Record<string, string>;
  gpuResource: string;
  gpuTypeLabel: string;
  clusterDomain: string;
  storeDriver: string;
};

export type KubernetesNode = {
  heldByOthers: Resources;
  pods: number;
  taints: Taint[];
  cordoned: boolean;
};

export type KubernetesOptions = {
  hostNetwork: boolean;
  account: boolean;
  sudo: boolean;
  runAsUser: number | null;
  pullSecrets: string[];
  tolerations: Taint[];
  sshAuthMountPath: string;
  minMember: number | null;
  minResources: Resources | null;
  schedulerQueue: string;
  priorityClass: string;
  scheduleTimeout: number | null;
  leave: string[];
};

export type KubernetesRules = {
  placement: string;
  schedulerName: string;
  schedulerQueue: string;
  priorityClass: string;
  allow: string[];
  pullSecrets: string[];
  tolerations: Taint[];
  maxPending: number;
};

export type LogEvent = {
  position: number;
  time: string;
  clock: number;
  job: number | null;
  continued: boolean;
} & (
  | ({ type: "ControllerStarted" } & ControllerStarted)
  | ({ type: "QueueConfigured" } & QueueConfigured)
  | ({ type: "NodeJoined" } & NodeJoined)
  | ({ type: "NodeUnreachable" } & NodeUnreachable)
  | ({ type: "NodeLost" } & NodeLost)
  | ({ type: "JobSubmitted" } & JobSubmitted)
  | ({ type: "DependencyFinished" } & DependencyFinished)
  | ({ type: "PriorityChanged" } & PriorityChanged)
  | ({ type: "JobPausing" } & JobPausing)
  | ({ type: "JobPaused" } & JobPaused)
  | ({ type: "JobResumed" } & JobResumed)
  | ({ type: "JobKilling" } & JobKilling)
  | ({ type: "JobEnded" } & JobEnded)
  | ({ type: "JobRetried" } & JobRetried)
  | ({ type: "GangPlaced" } & GangPlaced)
  | ({ type: "AttemptStarted" } & AttemptStarted)
  | ({ type: "AttemptEnded" } & AttemptEnded)
  | ({ type: "GangStopping" } & GangStopping)
  | ({ type: "GangRequeued" } & GangRequeued)
  | ({ type: "BackoffEnded" } & BackoffEnded)
  | ({ type: "GangEnded" } & GangEnded)
  | ({ type: "ClusterConfigured" } & ClusterConfigured)
  | ({ type: "NodeModeSet" } & NodeModeSet)
  | ({ type: "NodeSuspected" } & NodeSuspected)
  | ({ type: "JobApproved" } & JobApproved)
  | ({ type: "JobUpdated" } & JobUpdated)
  | ({ type: "InsightStored" } & InsightStored)
  | ({ type: "RoomReserved" } & RoomReserved)
  | ({ type: "ReservationDropped" } & ReservationDropped)
  | ({ type: "GangStalled" } & GangStalled)
  | ({ type: "AuthorityCreated" } & AuthorityCreated)
  | ({ type: "CredentialIssued" } & CredentialIssued)
  | ({ type: "CredentialRevoked" } & CredentialRevoked)
  | ({ type: "JobScaled" } & JobScaled)
  | ({ type: "EndpointAdded" } & EndpointAdded)
  | ({ type: "EndpointChanged" } & EndpointChanged)
  | ({ type: "SecretStored" } & SecretStored)
  | ({ type: "SecretDeleted" } & SecretDeleted)
  | ({ type: "KubernetesAway" } & KubernetesAway)
  | ({ type: "NodeResized" } & NodeResized)
  | ({ type: "AttemptBound" } & AttemptBound)
  | ({ type: "AttemptWaiting" } & AttemptWaiting)
  | ({ type: "StartDeferred" } & StartDeferred)
  | ({ type: "GroupUpdated" } & GroupUpdated)
  | ({ type: "HomeRestored" } & HomeRestored)
  | ({ type: "UnknownPodFound" } & UnknownPodFound)
  | ({ type: "UnknownPodEnded" } & UnknownPodEnded)
  | ({ type: "JobsPruned" } & JobsPruned)
  | ({ type: "EventsPruned" } & EventsPruned)
  | ({ type: "BookingsWanted" } & BookingsWanted)
  | ({ type: "WorkerBooked" } & WorkerBooked)
  | ({ type: "WorkerReleased" } & WorkerReleased)
  | ({ type: "WorkerReady" } & WorkerReady)
  | ({ type: "PoolPrestarted" } & PoolPrestarted)
);

export type LogPoint = {
  position: number;
  time: string;
};

export type Mount = {
  path: string;
  hostPath: string;
  nfs: string;
  store: string;
  volume: string;
  subPath: string;
  readOnly: boolean;
  create: boolean;
  multiPod: boolean;
  optional: boolean;
  roles: string[];
  claim: string;
};

export type MpiOptions = {
  slots: number | null;
  launcherAsWorker: boolean;
};

export type NodeAction = "drain" | "disable" | "enable";

export type NodeInfo = {
  name: string;
  address: string;
  boot: string;
  capacity: Resources;
  gpus: Gpu[];
  limits: string;
  limitsProblem: string;
  labels: Record<string, string>;
  onlyFor: string;
  healthProblem: string;
  ports: PortRange;
  features: string[];
  hostPaths: string[];
  kubernetes: KubernetesNode | null;
};

export type NodeJoined = {
  node: string;
  info: NodeInfo;
};

export type NodeLost = {
  node: string;
};

export type NodeMode = "enabled" | "draining" | "disabled" | "quarantined";

export type NodeModeSet = {
  node: string;
  mode: NodeMode;
  by: string;
  note: string;
};

export type NodeRequest = {
  action: NodeAction;
  nodes: string[];
  note: string;
};

export type NodeResized = {
  node: string;
  capacity: Resources;
  heldByOthers: Resources;
  pods: number;
};

export type NodeStatus = {
  name: string;
  state: string;
  capacity: Resources;
  free: Resources;
  gpus: Gpu[];
  pods: number;
  limits: string;
  limitsProblem: string;
  mode: string;
  message: string;
  labels: Record<string, string>;
  address: string;
  features: string[];
  kubernetes: KubernetesNode | null;
  unknownPods: AttemptKey[];
};

export type NodeSuspected = {
  node: string;
};

export type NodeUnreachable = {
  node: string;
};

export type NodesReply = {
  nodes: NodeStatus[];
};

export type NodesRequest = object;

export type OutputChunk = {
  out: string;
  err: string;
  outOffset: number;
  errOffset: number;
  more: boolean;
  problem: string;
  absent: boolean;
};

export type OutputCursor = {
  key: AttemptKey;
  node: string;
  outOffset: number;
  errOffset: number;
};

export type OutputReply = {
  outputs: AttemptOutput[];
  jobChanged: boolean;
  refusal: Refusal | null;
};

export type OutputRequest = {
  job: number;
  cursors: OutputCursor[];
  waitAfter: number | null;
};

export type Placement = Booking & {
  role: string;
  index: number;
};

export type Pod = {
  role: string;
  index: number;
  booking: Booking;
  state: PodState;
  reason: Reason;
  startedAt: string | null;
  exit: Exit | null;
  wait: PodWait | null;
  partner: AttemptKey | null;
  ready: boolean;
  used: boolean;
};

export type PodAccount = {
  name: string;
  uid: number | null;
  gid: number | null;
};

export type PodState = "starting" | "running" | "finished" | "failed" | "stopped" | "lost";

export type PodStatus = AttemptKey & {
  name: string;
  node: string;
  state: string;
  reason: string;
  message: string;
  exitCode: number | null;
  gpus: number[];
  startedAt: string | null;
  endedAt: string | null;
  outputCut: boolean;
  worker: AttemptKey | null;
  booking: AttemptKey | null;
};

export type PodWait = {
  reason: string;
  message: string;
};

export type Pool = {
  key: string;
  serial: string;
  setupTimeout: number;
  prestarted: string[];
};

export type PoolPrestarted = {
  nodes: string[];
  by: string;
};

export type PortRange = {
  first: number;
  count: number;
};

export type PriorityChanged = {
  priority: number;
  by: string;
};

export type PytorchOptions = {
  procsPerNode: string;
  elastic: ElasticOptions | null;
};

export type QuarantineConfig = {
  after: number;
  most: number | null;
};

export type Queue = QueueRules & {
  name: string;
  environmentSecret: string;
  closed: boolean;
};

export type QueueConfigured = {
  queue: Queue;
};

export type QueueRules = {
  members: string[];
  admins: string[];
  quota: Quota;
  gpusPerUser: number | null;
  gpuType: string;
  onEnd: string[];
  storage: Storage;
  kubernetes: KubernetesRules;
};

export type QueueStatus = QueueRules & {
  name: string;
  closed: boolean;
  used: Resources;
  borrowed: Resources;
  unapproved: number;
  queued: number;
  running: number;
};

export type QueuesReply = {
  queues: QueueStatus[];
  usage: UsageStatus[];
};

export type QueuesRequest = object;

export type Quota = Record<string, number> & {
  cpu: number | null;
  memory: number | null;
  gpu: number | null;
};

export type Reason = "None" | "Completed" | "NonZeroExit" | "Signaled" | "OutOfMemory" | "TimeLimit" | "StartFailed" | "Killed" | "ClientGone" | "Paused" | "PeerFailed" | "PeersFinished" | "SupervisorLost" | "NodeRebooted" | "NodeLost" | "DependencyFailed" | "TasksFailed" | "Submitted" | "Started" | "Resumed" | "Retried" | "Preempted" | "Evicted" | "Stalled" | "StartDeadline" | "NodeUnhealthy" | "ScaledDown" | "DeadlineExceeded" | "ManagedElsewhere" | "Disrupted" | "Outraced" | "Restored";

export type Refusal = {
  kind: RefusalKind;
  message: string;
  hint: string;
};

export type RefusalKind = "Invalid" | "NotFound" | "Forbidden" | "WrongState" | "Unavailable";

export type ReservationDropped = {
  reservation: number;
};

export type ReservationKind = "nodes" | "quota" | "preemption" | "restart";

export type Resources = Record<string, number> & {
  cpu: number;
  memory: number;
  gpu: number;
};

export type Retention = {
  events: KeepLimit;
  archive: KeepLimit;
  output: KeepLimit;
};

export type RetryAction = "retry" | "free" | "fail" | "failJob";

export type RetryRule = {
  exitCodes: number[];
  reasons: string[];
  action: RetryAction;
};

export type Role = {
  name: string;
  replicas: number;
  command: string[];
  resources: Resources | null;
  gpuType: string;
  daemon: boolean;
  env: Record<string, string>;
  image: string;
  vital: boolean;
  waitForSsh: boolean;
  ports: string[];
  expand: boolean;
  podTemplate: string;
  entrypoint: boolean;
  ownSshd: boolean;
};

export type RoomReserved = {
  kind: ReservationKind;
  pods: Placement[];
  readyClock: number | null;
  overdue: boolean;
};

export type RpcMethods = {
  access: { request: JobRequest; reply: AccessReply };
  allowed: { request: JobRequest; reply: AllowedReply };
  browse: { request: BrowseRequest; reply: BrowseReply };
  control: { request: ControlRequest; reply: ControlReply };
  controlNodes: { request: NodeRequest; reply: DoneReply };
  demand: { request: DemandRequest; reply: DemandReply };
  holders: { request: HoldersRequest; reply: HoldersReply };
  insight: { request: InsightRequest; reply: InsightReply };
  nodes: { request: NodesRequest; reply: NodesReply };
  output: { request: OutputRequest; reply: OutputReply };
  queues: { request: QueuesRequest; reply: QueuesReply };
  scale: { request: ScaleRequest; reply: DoneReply };
  show: { request: JobRequest; reply: ShowReply };
  status: { request: StatusRequest; reply: ControllerStatus };
  watch: { request: WatchRequest; reply: WatchReply };
  why: { request: JobRequest; reply: WhyReply };
};

export type ScaleRequest = {
  job: number;
  roles: Record<string, number>;
};

export type SchedulerConfig = {
  policies: string[];
  fairShareHalfLife: number;
  maxOvertakes: number;
};

export type SecretDeleted = {
  owner: string;
  name: string;
  by: string;
};

export type SecretStored = {
  owner: string;
  name: string;
  by: string;
};

export type ShowReply = {
  job: JobStatus;
  position: number;
  refusal: Refusal | null;
};

export type StallAction = "fail" | "warn";

export type StartDeferred = {
  task: number;
};

export type StateCount = {
  state: string;
  jobs: number;
};

export type StatusRequest = {
  digest: boolean;
};

export type StopPolicy = {
  signal: string;
  grace: number;
};

export type Storage = {
  mounts: Mount[];
  volumes: Record<string, Omit<Volume, "name">>;
  allowMounts: AllowedMounts;
};

export type Submission = {
  owner: string;
  spec: JobSpec;
  directory: string;
  requestKey: string;
  inheritedSecret: string;
  givenSecret: string;
  onEndOf: EndedJob | null;
  pool: Pool | null;
  calls: Calls | null;
};

export type SuccessRule = "all" | "lead" | "any";

export type Taint = {
  key: string;
  value: string;
  effect: string;
};

export type TaskCounts = {
  total: number;
  queued: number;
  scheduling: number;
  running: number;
  paused: number;
  finished: number;
  failed: number;
  killed: number;
  failedTasks: string;
};

export type TaskRange = {
  first: number;
  last: number;
};

export type TensorflowOptions = {
  dynamicWorkers: boolean;
  allWorkers: boolean;
};

export type TimeWarning = {
  signal: string;
  before: number;
};

export type UnknownPodEnded = {
  node: string;
  pod: AttemptKey;
  exitCode: number | null;
};

export type UnknownPodFound = {
  node: string;
  pod: AttemptKey;
};

export type UsageStatus = {
  user: string;
  queue: string;
  gpuHours: number;
  cpuHours: number;
};

export type Volume = {
  name: string;
  hostPath: string;
  nfs: string;
  store: string;
  readOnly: boolean;
  claim: string;
};

export type WatchReply = {
  events: LogEvent[];
  position: number;
  refusal: Refusal | null;
  start: number;
};

export type WatchRequest = {
  after: number;
  job: number | null;
  wait: boolean;
};

export type WhyReply = {
  explanation: Explanation;
  refusal: Refusal | null;
};

export type WorkerBooked = {
  task: number;
  booking: AttemptKey;
};

export type WorkerReady = {
  task: number;
};

export type WorkerReleased = {
  task: number;
};
