# Qualifies one node's GPUs, through NVIDIA's device plugin.
# Fill it in with ./render, which takes only a pinned image.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: kvbridge-qualify-PROFILE_NAME-
spec:
  # A run that is repeated until it passes proves little.
  backoffLimit: 0
  activeDeadlineSeconds: 7200
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kvbridge-qualify
    spec:
      restartPolicy: Never
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields:
                  - {key: metadata.name, operator: In, values: ["CHOSEN_NODE"]}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's first process then reaps the workers' orphans.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: qualify
          image: IMAGE_BY_DIGEST
          # Each run has a folder of its own under its node's, so a later pass does not erase a failure.
          args: [qualify, --profile, PROFILE_NAME, --host, $(NODE_NAME), --out, /reports/$(NODE_NAME)/$(POD_NAME)]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: "8"
            limits:
              memory: 32Gi
              nvidia.com/gpu: GPU_COUNT
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: reports, mountPath: /reports}
            - {name: scratch, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: kvbridge-reports
        - name: scratch
          emptyDir: {}
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: 1Gi
