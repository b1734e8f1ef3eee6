#!/usr/bin/env bash
# Starts or stops a one-node Slurm on this machine, with its own key and all its state in FOLDER.
# Usage: cluster.sh start|stop FOLDER. Clients then need SLURM_CONF=FOLDER/slurm.conf.
set -euo pipefail
action=$1
folder=$2
export PATH="$PATH:/usr/sbin" SLURM_CONF="$folder/slurm.conf"

stop() {
  [ -e "$SLURM_CONF" ] || return 0
  timeout 10 scancel --me 2>/dev/null || true
  for daemon in slurmd slurmctld munged; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null) || continue
    # After a reboot, the number may be another program's.
    [ "$(cat "/proc/$pid/comm" 2>/dev/null)" = "$daemon" ] || continue
    kill "$pid"
    for _ in $(seq 50); do [ -e "$folder/$daemon.pid" ] && sleep 0.1; done
  done
  rm -rf "$folder"
}

start() {
  command -v slurmctld >/dev/null || {
    echo "install Slurm first: apt install slurmctld slurmd slurm-client munge" >&2
    exit 1
  }
  stop
  mkdir -p "$folder"/{state,spool}
  (umask 077 && head -c 1024 /dev/urandom >"$folder/munge.key")
  # Told not to listen everywhere, Slurm listens on the address of the host's name.
  address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || {
    echo "the name $(hostname) has no address; add it to 127.0.0.1 in /etc/hosts" >&2
    exit 1
  }
  cat >"$SLURM_CONF" <<END
ClusterName=dsner
SlurmctldHost=$(hostname -s)($address)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
NodeName=node NodeHostname=$(hostname -s) NodeAddr=$address CPUs=4 RealMemory=4000
PartitionName=main Nodes=node Default=YES
PartitionName=other Nodes=node MaxTime=10
END
  munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
  slurmctld
  slurmd -N node
  for _ in $(seq 100); do
    [ "$(sinfo --noheader --partition=main --format=%T 2>/dev/null)" = idle ] && return 0
    sleep 0.3
  done
  tail "$folder"/*.log >&2
  exit 1
}

case $action in
  start | stop) "$action" ;;
  *) echo "usage: cluster.sh start|stop FOLDER" >&2 && exit 2 ;;
esac
