# For Ray's cluster launcher, on AWS. From the checkout:
#
#   ray up cluster/launcher.yaml
#   ray dashboard cluster/launcher.yaml      # a tunnel, in another terminal
#   ray job submit -- python -m study.mismatch_grid --store s3://BUCKET/nytt
#
# `ray up` copies your authentication token to the nodes.
cluster_name: nytt
auth_mode: token
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m7i.2xlarge
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 300}}
  gpu:
    min_workers: 1  # a study takes GPUs only if it finds one when it starts
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: g6.2xlarge
      BlockDeviceMappings: *disk
      # Workers get no role by default. This one, which `ray up` makes, can reach S3.
      IamInstanceProfile: {Name: ray-autoscaler-v1}

file_mounts:
  ~/nytt-study: .
rsync_exclude: ["**/.venv", "**/.services", "**/.git"]

setup_commands:
  - test -d ~/nytt-env || conda create --yes --quiet --prefix ~/nytt-env --channel conda-forge python=3.11
  - grep -q nytt-env ~/.bashrc || echo 'export PATH=~/nytt-env/bin:$PATH' >> ~/.bashrc
  - ~/nytt-env/bin/pip install --quiet "$HOME/nytt-study[s3]"
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
