# A service with cmemprof-attach beside it, which serves /debug/pprof/ on port 6060 of the pod.
# Copy service_name, the annotations, shareProcessNamespace and the container `profiler` into your
# own workload.
# docs/serving.md has the scrapers' settings, and what happens at a restart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-service
spec:
  selector:
    matchLabels:
      app: my-service
  template:
    metadata:
      labels:
        app: my-service
        service_name: my-service # or Pyroscope names every service after the container `profiler`
      annotations:
        kubectl.kubernetes.io/default-container: app
        # For the Alloy of Pyroscope's Helm chart. Parca finds the port by its name.
        profiles.grafana.com/memory.scrape: "true"
        profiles.grafana.com/memory.port: "6060"
    spec:
      shareProcessNamespace: true
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: app
          image: my-service:1.0
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
        # It has no probe, and no CPU limit: either could make the service wait for the profiler.
        - name: profiler
          image: cmemprof-attach:0.1.0
          args:
            - --pid=my-service # the name of the program
            - --wait
            - --listen=0.0.0.0:6060 # no authentication: limit it with a NetworkPolicy
            - --hands-off # for a server that forks its workers, --follow-forks instead
            - --trust-seccomp # RuntimeDefault allows all that the profiler needs
            - --output=/dev/null
          ports:
            - name: cmemprof
              containerPort: 6060
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            # An added capability has an effect only for root.
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # DAC_OVERRIDE opens /proc/PID/mem and the files of another user.
              add: [SYS_PTRACE, DAC_OVERRIDE]
