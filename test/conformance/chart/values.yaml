value: chart-default
# A label value that is not valid makes the API server refuse the ConfigMap.
label: valid
# Makes rendering fail.
broken: false
# Fails in a way that Fleet does not retry.
hopeless: false
# Adds a Deployment. Without a real node, it is healthy only once a test writes its status.
workload: false
# Adds a Secret, and a Deployment NAME-web that gets the value by: env, checksum, volume, subPath or literal.
consumer: ''
# Opts that Deployment in.
tracked: false
