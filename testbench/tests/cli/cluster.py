"""A Slurm cluster of one node on loopback, from the packages that scripts/test unpacks beside the program."""
import contextlib
import getpass
import ipaddress
import os
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import TIMEOUT_SECONDS, PROGRAM

SLURM_PREFIX = PROGRAM.parent / "slurm/usr"

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MessageTimeout=60
MaxArraySize=11
PluginDir={plugins}
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4
PartitionName=all Nodes=node Default=YES
"""


def get_loopback_address():
    """Slurm listens on the host name's address, without authentication, so that address must be loopback."""
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        raise unittest.SkipTest(f"the host name resolves to {address}, which is not a loopback address")
    return address


def find_free_ports(address):
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as two:
        return [server.getsockname()[1] for server in (one, two)]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.1)


class Cluster(contextlib.ExitStack):
    """Commands run with `environment` use this cluster, and no other that is configured on the host."""

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            cleanup.push(self)
            self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
            self.write_configuration()
            self.daemons = [self.start_daemon("slurmctld"),
                            self.start_daemon("slurmd", "-N", "node", "-d", SLURM_PREFIX / "sbin/slurmstepd-wlm")]
            wait_until(self.is_ready)
            self.callback(self.cancel_jobs)
            cleanup.pop_all()
        return self

    def write_configuration(self):
        address, plugins = get_loopback_address(), next(SLURM_PREFIX.glob("lib/*/slurm-wlm"))
        (self.directory / "slurm.conf").write_text(CONFIGURATION.format(
            host=socket.gethostname().split(".")[0], address=address, ports=find_free_ports(address),
            user=getpass.getuser(), plugins=plugins, directory=self.directory))
        (self.directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would ask systemd for a scope
        slurm_prefixes = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SINFO")
        self.environment = {name: value
                            for name, value in os.environ.items() if not name.startswith(slurm_prefixes)} | {
            "SLURM_CONF": f"{self.directory}/slurm.conf",
            "PATH": f"{SLURM_PREFIX}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(plugins),
        }

    def start_daemon(self, name, *args):
        """The daemon dies with this process, even if that is killed."""
        log = self.enter_context(open(self.directory / f"{name}.log", "w"))
        daemon = self.enter_context(subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", SLURM_PREFIX / f"sbin/{name}-wlm", "-D", *args],
            env=self.environment, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
        self.callback(daemon.kill)
        return daemon

    def is_ready(self):
        if any(daemon.poll() is not None for daemon in self.daemons):
            raise RuntimeError("".join(log.read_text() for log in self.directory.glob("*.log")))
        return self.run_command("sinfo", "--noheader", "--format=%t", check=False) == ["idle"]

    def run_command(self, *command, check=True):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=check,
                              timeout=TIMEOUT_SECONDS).stdout.split()

    def list_tasks(self):
        """Returns the ids of the queued tasks, such as 3_1."""
        return self.run_command("squeue", "--noheader", "--array", "--format=%i")

    def cancel_jobs(self):
        self.run_command("scancel", "--partition=all")
        wait_until(lambda: not self.list_tasks())
