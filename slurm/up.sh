#!/bin/bash
# Starts a real one-node SLURM from Debian's packages (test.sh lists them), as root, without systemd.
# It lives in a network namespace that has only loopback, because slurmdbd would listen on every address.
#
#   slurm/up.sh DIR;  DIR/run kflows cv --system Lorenz --executor slurm;  slurm/down.sh DIR
#
# ACCT=0        no accounting (no slurmdbd or MariaDB)
# CPUS=n        the node's CPUs, which may exceed the real count
# EXTRA='...'   more lines for slurm.conf
set -euo pipefail
D=$(realpath -m "${1:?give a fresh directory}")
: "${ACCT:=1}" "${CPUS:=$(nproc)}" "${EXTRA:=}"
[ ! -e "$D" ] || { echo "$D exists; give a fresh directory" >&2; exit 1; }
mkdir -p "$D"/{state,spool,log,pid}; H=$(hostname -s)
trap 'echo "start failed, see $D/log" >&2; "$(dirname "$0")/down.sh" "$D"' ERR
set -E
until_ok() { for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return; sleep .1; done; return 1; }
start() { local n=$1; shift; setsid "$@" >"$D/log/$n.out" 2>&1 </dev/null & echo $! >"$D/pid/$n"; }

start netns unshare --net sleep infinity; NS=$(cat "$D/pid/netns")
until_ok grep -qx sleep /proc/$NS/comm
printf '#!/bin/sh\nSLURM_CONF=%s/slurm.conf exec nsenter --net=/proc/%s/ns/net "$@"\n' "$D" "$NS" >"$D/run"
chmod +x "$D/run"; R=$D/run
$R ip link set lo up
$R ip addr add 127.0.0.2/8 dev lo   # getaddrinfo(AI_ADDRCONFIG) wants an address besides 127.0.0.1

cat >"$D/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$H(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
CredType=cred/munge
# A requeued job waits for its credential to expire, which by default takes two minutes.
AuthInfo=socket=$D/munge.sock,cred_expire=5
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/slurmd.pid
SlurmctldLogFile=$D/log/slurmctld.log
SlurmdLogFile=$D/log/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
KillWait=5
NodeName=$H NodeAddr=127.0.0.1 CPUs=$CPUS Sockets=1 CoresPerSocket=$CPUS ThreadsPerCore=1 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
$EXTRA
CONF

(umask 077; head -c 128 /dev/urandom >"$D/munge.key")
start munged munged -F --key-file="$D/munge.key" --socket="$D/munge.sock" --pid-file="$D/munged.pid" --seed-file="$D/munge.seed"
until_ok munge -n -S "$D/munge.sock"
if [ "$ACCT" = 1 ]; then
  DB=(--no-defaults --datadir="$D/db" --user=root --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
  mariadb-install-db "${DB[@]}" --skip-test-db >"$D/log/install-db.out" 2>&1
  start mariadbd $R mariadbd "${DB[@]}" --bind-address=127.0.0.1 --socket="$D/db.sock" --pid-file="$D/db.pid"
  until_ok mariadb-admin --no-defaults -S "$D/db.sock" ping
  PW=$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
  mariadb --no-defaults -S "$D/db.sock" -e "create user slurm@'127.0.0.1' identified by '$PW'; grant all on slurm_acct_db.* to slurm@'127.0.0.1'"
  (umask 077; cat >"$D/slurmdbd.conf" <<CONF
AuthType=auth/munge
AuthInfo=socket=$D/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile=$D/slurmdbd.pid
LogFile=$D/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass=$PW
CONF
  )
  cat >>"$D/slurm.conf" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=limits,qos
AccountingStoragePass=$D/munge.sock
CONF
  start slurmdbd $R slurmdbd -D
  until_ok $R sacctmgr -n list cluster
  $R sacctmgr -i add cluster test >/dev/null
fi
start slurmctld $R slurmctld -D
start slurmd $R slurmd -D
idle() { [ "$($R sinfo -h -o %T)" = idle ]; }
until_ok idle
echo "up: prefix commands with $R"
