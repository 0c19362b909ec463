# Goes from 3 replicas to 0, and back to 3.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: nginx
          resources:
            requests: {cpu: 500m, memory: 512Mi}
