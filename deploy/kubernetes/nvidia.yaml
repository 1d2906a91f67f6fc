# Qualifies four B200s, through NVIDIA's device plugin. For h100 or h200, change the profile and ask for one GPU.
# Fill it in with ./render, which takes only a pinned image.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: kvbridge-qualify-b200-
spec:
  # A run that is repeated until it passes proves little.
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kvbridge-qualify
    spec:
      restartPolicy: Never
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
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: qualify
          image: IMAGE_BY_DIGEST
          args: [qualify, --profile, b200, --out, /reports/$(POD_NAME)]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          resources:
            requests:
              cpu: "8"
            limits:
              memory: 32Gi
              nvidia.com/gpu: 4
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
