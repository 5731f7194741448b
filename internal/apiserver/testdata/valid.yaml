# Objects that an API server accepts. The tests change one field at a time.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  labels: {app: web}
  annotations: {example.com/note: text}
  finalizers: [example.com/keep]
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata: {labels: {app: web, tier: front}, annotations: {note: text}}
    spec:
      restartPolicy: Always
      serviceAccountName: web
      hostname: web
      nodeSelector: {zone: a}
      dnsPolicy: None
      dnsConfig: {nameservers: [10.0.0.10], searches: [example.com], options: [{name: ndots, value: "1"}]}
      hostAliases: [{ip: 10.0.0.1, hostnames: [db.example.com]}]
      imagePullSecrets: [{name: pull}]
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      securityContext:
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: [44]
        seccompProfile: {type: RuntimeDefault}
        sysctls: [{name: net.ipv4.ip_forward, value: "1"}]
      tolerations:
        - {key: edge, operator: Equal, value: "true", effect: NoExecute, tolerationSeconds: 5}
        - {operator: Exists}
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaces: [default], labelSelector: {matchLabels: {app: web}}}}
      initContainers:
        - {name: setup, image: setup}
        - {name: proxy, image: proxy, restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
      containers:
        - name: main
          image: web:1
          imagePullPolicy: IfNotPresent
          ports: [{name: http, containerPort: 80, hostPort: 8080, protocol: TCP}, {name: dns, containerPort: 53}]
          env:
            - {name: A, value: a}
            - {name: B, valueFrom: {secretKeyRef: {name: web, key: b}}}
            - {name: C, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
            - {name: D, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          envFrom: [{prefix: X_, configMapRef: {name: web}}]
          resources:
            requests: {cpu: 100m, memory: 64Mi, example.com/gpu: 1}
            limits: {memory: 128Mi, example.com/gpu: 1}
            claims: [{name: gpu}]
          livenessProbe: {httpGet: {path: /, port: http, scheme: HTTP, httpHeaders: [{name: Host, value: web}]}, successThreshold: 1, periodSeconds: 5}
          readinessProbe: {tcpSocket: {port: 80}, successThreshold: 2}
          lifecycle: {preStop: {exec: {command: [stop]}}, postStart: {sleep: {seconds: 1}}}
          securityContext: {allowPrivilegeEscalation: false, privileged: false, runAsGroup: 0, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config, subPath: app}
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
      volumes:
        - {name: config, configMap: {name: web, defaultMode: 420, items: [{key: a, path: a, mode: 256}]}}
        - {name: host, hostPath: {path: /run, type: Directory}}
        - {name: secret, secret: {secretName: web}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: share, nfs: {server: nas, path: /share}}
        - {name: driver, csi: {driver: csi.example.com}}
        - name: all
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - secret: {name: web}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
        - name: temporary
          ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: default}
spec:
  serviceName: db
  podManagementPolicy: OrderedReady
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: db, ports: [{containerPort: 5432}], volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      containers: [{name: main, image: agent, ports: [{containerPort: 9100, hostPort: 9100}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: default}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 1
  activeDeadlineSeconds: 60
  template:
    spec: {restartPolicy: Never, dnsPolicy: ClusterFirst, containers: [{name: main, image: "migrate:1", imagePullPolicy: IfNotPresent}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: default}
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {labels: {app: backup}}
    spec:
      completionMode: NonIndexed
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: main, image: backup}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  type: LoadBalancer
  selector: {app: web}
  externalTrafficPolicy: Local
  sessionAffinity: None
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [10.0.0.0/8]
  ports:
    - {name: http, port: 80, targetPort: http, nodePort: 30080, appProtocol: http}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: default}
spec: {clusterIP: None, externalIPs: [192.0.2.1]}
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: default}
spec: {type: ExternalName, externalName: db.example.com.}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: nas, namespace: default}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1]}]
ports: [{name: http, port: 80, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: default, annotations: {kubernetes.io/ingress.class: public}}
spec:
  ingressClassName: public
  tls: [{hosts: ["*.example.com"], secretName: tls}]
  rules:
    - host: web.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /a.*, pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: default}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {}, namespaceSelector: {matchLabels: {team: a}}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 80, endPort: 90, protocol: TCP}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: default}
immutable: true
data: {a: text}
binaryData: {b: AA==}
---
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: default}
type: kubernetes.io/tls
data: {tls.crt: Y3J0}
stringData: {tls.key: key}
---
apiVersion: v1
kind: Secret
metadata: {name: pull, namespace: default}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec:
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  storageClassName: fast
  volumeMode: Filesystem
  dataSourceRef: {apiGroup: example.com, kind: Backup, name: data}
  resources: {requests: {storage: 2Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Retain
  local: {path: /disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: node, operator: In, values: [a]}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.com
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
parameters: {pool: ssd}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "web:read", namespace: default}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: metrics, namespace: Ignored}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: metrics}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: metrics}
subjects:
  - {kind: ServiceAccount, name: web, namespace: default}
  - {kind: Group, name: "system:nodes", apiGroup: rbac.authorization.k8s.io}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 10}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Max, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: default}
spec: {hard: {requests.cpu: 4, pods: 10}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: team, namespace: default}
spec: {limits: [{type: Container, default: {memory: 1Gi}, defaultRequest: {memory: 64Mi}}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hook}
webhooks:
  - name: hook.example.com
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    clientConfig: {service: {name: hook, namespace: default, path: /check, port: 443}, caBundle: AA==}
    rules: [{operations: [CREATE], apiGroups: [hooked.example.com], apiVersions: [v1], resources: [things], scope: "*"}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools, shortNames: [pl]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, required: [phase], properties: {phase: {type: string}}}
            spec:
              type: object
              required: [max, class]
              x-kubernetes-validations:
                - {rule: self.min <= self.max, message: min must not exceed max}
                - {rule: "!has(self.host) || self.host.endsWith('.com')", message: must be commercial, fieldPath: .host}
                - {rule: has(self.host) || has(self.address), message: needs a host or an address}
              properties:
                min: {type: integer, default: 2}
                max: {type: integer, maximum: 10}
                ratio: {type: number}
                enabled: {type: boolean}
                color: {type: string, enum: [red, blue]}
                host: {type: string, maxLength: 40, pattern: "^[a-z.]+$"}
                address: {type: string, format: ipv4}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                class:
                  type: string
                  maxLength: 40
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                tags: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string}}
                limits: {type: object, additionalProperties: {type: integer, minimum: 1}}
                opaque: {type: object}
                values:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: object, properties: {count: {type: integer}}}}
                source:
                  type: object
                  oneOf: [{required: [git]}, {required: [oci]}]
                  properties: {git: {type: string}, oci: {type: string}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                members:
                  type: array
                  maxItems: 5
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      disk: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
---
apiVersion: example.com/v1
kind: Pool
metadata: {name: large, namespace: default}
spec:
  max: 5
  ratio: 0.5
  enabled: true
  class: fast
  color: red
  host: example.com
  port: 80
  tags: [a, b]
  limits: {example.com/disks: 2}
  opaque: {pruned: 1}
  values: {kept: 1, known: {count: 1, pruned: 1}}
  source: {git: a}
  template: {apiVersion: v1, kind: Pod, metadata: {name: a}}
  members: [{name: a, disk: 5}, {name: b, disk: 1}]
status: {}
