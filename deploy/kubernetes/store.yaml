# Three nodes of the store, which clients find as kvbridge-store:7410. docs/store-members.md explains it.
# Fill it in with ./render, which takes only a pinned image.
apiVersion: v1
kind: Service
metadata:
  name: kvbridge-store
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: kvbridge-store
  ports:
    - {name: store, port: 7410}
    - {name: metrics, port: 9410}
---
# A node that drains needs others to take its entries.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kvbridge-store
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kvbridge-store
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kvbridge-store
spec:
  serviceName: kvbridge-store
  replicas: 3
  # Time for every client to find a restarted node, before the next one drains.
  minReadySeconds: 60
  selector:
    matchLabels:
      app.kubernetes.io/name: kvbridge-store
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kvbridge-store
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain's 600 seconds, and then the stop's 20.
      terminationGracePeriodSeconds: 640
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kvbridge-store
      containers:
        - name: store
          image: IMAGE_BY_DIGEST
          args:
            - store
            - serve
            - --listen=$(POD_IP):7410
            - --metrics=$(POD_IP):9410
            - --dns=kvbridge-store:7410
            - --memory=32GiB
            - --disk=/cache
            - --disk-bytes=256GiB
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: KVBRIDGE_SECRET
              valueFrom:
                secretKeyRef: {name: kvbridge-store, key: secret}
          ports:
            - {name: store, containerPort: 7410}
            - {name: metrics, containerPort: 9410}
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /health, port: metrics}
            initialDelaySeconds: 30
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [bash, -c, '/opt/kvbridge/kvbridge store drain "$POD_IP:7410"']
          resources:
            requests:
              cpu: "4"
              ephemeral-storage: 272Gi
            limits:
              # The entries, the pools' spare room, and the heap.
              memory: 42Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: scratch, mountPath: /tmp}
      volumes:
        # A new pod has a new address, and so other keys: its predecessor's disk would be of no use to it.
        - name: cache
          emptyDir: {}
        - name: scratch
          emptyDir: {}
