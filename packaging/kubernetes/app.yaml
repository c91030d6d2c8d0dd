# Runs the image of ../docker/Dockerfile, whose entry point serves on 8000 and monitors on 9000.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: app}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: app}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9000"}
    spec:
      # More than the drain delay, 30 s for requests and 10 s for a worker to exit.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          # Replace this with the image in your registry.
          image: localhost/sixphase-example:latest
          imagePullPolicy: IfNotPresent
          # After SIGTERM it serves on for the delay, while proxies learn that the pod is leaving.
          args: ["app:app", --workers, "2", --drain-delay, "5"]
          ports:
            - {name: http, containerPort: 8000}
            - {name: monitor, containerPort: 9000}
          # The primary answers these, so a busy worker fails no probe.
          startupProbe:
            httpGet: {path: /ready, port: monitor}
            periodSeconds: 1
            failureThreshold: 250
          readinessProbe:
            httpGet: {path: /ready, port: monitor}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /live, port: monitor}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: app
spec:
  selector: {app.kubernetes.io/name: app}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: app
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: app}
