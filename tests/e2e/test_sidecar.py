"""The image profiles a process in another container, with the settings of contrib/kubernetes/.

Each pod has a network of its own with only loopback, which `go tool pprof` enters."""

import collections
import json
import signal
import subprocess

import pytest
import yaml

from harness import pprof, procfs
from harness.go_tool import BUILD_TIMEOUT, TOP_ROW
from harness.podman import Podman
from harness.programs import REPOSITORY
from harness.release import Release
from harness.tracer import ARMED
from harness.unharmed import assert_rounds, changed_code
from harness.waiting import wait_until

pytestmark = [
    pytest.mark.needs_root("run podman without a range of user ids"),
    pytest.mark.own_build,
    pytest.mark.usefixtures("private_pprof"),
]

KUBERNETES = REPOSITORY / "contrib" / "kubernetes"
APP, PROFILER = "my-service-pod-0-app", "my-service-pod-0-profiler"  # As podman names them.


@pytest.fixture
def podman(cleanup):
    return Podman(cleanup)


@pytest.fixture
def image(podman, tmp_path_factory):
    return podman.load(Release(tmp_path_factory).file(".oci.tar"))


class Pod:
    """sidecar.yaml as it is, but for the container `app`: that only sleeps, so that a test can
    start the service in it late, or again."""

    def __init__(self, podman, build, spawn):
        self._podman, self._spawn = podman, spawn
        self._program = podman.install(build("rounds"), "my-service")
        manifest = yaml.safe_load((KUBERNETES / "sidecar.yaml").read_text())
        template = manifest["spec"]["template"]
        self._port = template["metadata"]["annotations"]["profiles.grafana.com/memory.port"]
        app, profiler = template["spec"]["containers"]
        assert profiler["ports"] == [{"name": "cmemprof", "containerPort": int(self._port)}]
        podman.import_root(app["image"])
        app["command"] = ["/usr/bin/sleep", "infinity"]
        app["volumeMounts"] = [{"name": "usr", "mountPath": "/usr", "readOnly": True}]
        template["spec"]["volumes"] = [{"name": "usr", "hostPath": {"path": "/usr"}}]
        podman.play(manifest)
        self._awaited = collections.Counter()

    def spawn_service(self):
        service = self._spawn(*self._podman.exec(APP), self._program)
        service.expect("ready")
        return service

    def start_service(self):
        """Starts it once the sidecar waits for it, and returns once it is being profiled."""
        self.await_message("waiting for a process named 'my-service'")
        service = self.spawn_service()
        self.await_message(ARMED)
        return service

    def service_pid(self):
        """As the host sees it."""
        in_pod = [f"--ns={self._podman.host_pid(APP)}", "--nslist=pid"]
        return int(subprocess.check_output(["pgrep", *in_pod, "--exact", "my-service"]))

    def in_use(self):
        """The bytes that each function holds, as `go tool pprof` fetches them."""
        enter = ["nsenter", "--net", f"--target={self._podman.host_pid(APP)}"]
        url = f"http://127.0.0.1:{self._port}/debug/pprof/heap"
        command = [*enter, "go", "tool", "pprof", "-top", "-unit=B", url]
        top = subprocess.check_output(command, text=True, timeout=BUILD_TIMEOUT)
        return {name: int(flat) for flat, _, name in TOP_ROW.findall(top) if int(flat)}

    def await_message(self, text):
        """Waits for the sidecar to say this once more."""
        self._awaited[text] += 1
        wait_until(
            lambda: self._podman.logs(PROFILER).count(text) == self._awaited[text],
            f"the sidecar says {text!r}",
        )


@pytest.fixture
def pod(podman, image, build, spawn):
    return Pod(podman, build, spawn)


def test_sidecar_serves_a_service_that_starts_late_and_restarts(pod):
    for rounds in (3, 2):
        service = pod.start_service()
        for _ in range(rounds):
            service.work()
        assert pod.in_use() == {"allocate_round": 100 * rounds}
        assert service.finish() == 0


def test_service_outlives_a_sidecar_that_is_killed_or_stopped(podman, pod):
    service = pod.start_service()
    assert podman.stop(PROFILER, grace=0) == 128 + signal.SIGKILL
    service.work()

    podman.start(PROFILER)
    pod.await_message(ARMED)
    service.work()
    assert pod.in_use() == {"allocate_round": 100}
    assert podman.stop(PROFILER) == 0
    service.work()

    # The same files, at other addresses.
    profiled = procfs.executable_bytes(pod.service_pid())
    assert service.finish() == 0
    pod.spawn_service()
    fresh = procfs.executable_bytes(pod.service_pid())
    assert not changed_code(by_path(fresh), by_path(profiled))


def by_path(code):
    return {(path, 0): contents for (path, _), contents in code.items()}


def test_debug_profile_suffices_for_a_container_of_another_user(
    podman, image, build, spawn, tool, tmp_path
):
    """`kubectl debug --target` joins the pids of one container, as this does."""
    program = podman.install(build("rounds"), "rounds")
    app = spawn(*podman.run("--name=app", "--user=1000:1000"), program)
    app.expect("ready")
    code = procfs.executable_bytes(podman.host_pid("app"))
    context = json.loads((KUBERNETES / "debug-profile.json").read_text())["securityContext"]
    assert not context["allowPrivilegeEscalation"]
    *prefix, image = podman.run_image(
        image,
        *("--name=debugger", "--pid=container:app", "--security-opt=no-new-privileges"),
        f"--user={context['runAsUser']}",
        *(f"--cap-{verb}={','.join(names)}" for verb, names in context["capabilities"].items()),
    )

    tracer = tool("-p", 1, "--trust-seccomp", "-o", "-", wrapper=prefix, binary=image)
    tracer.wait_until_armed()
    app.work()
    assert podman.stop("debugger") == tracer.wait() == 0
    assert_rounds(pprof.Profile(tracer.stdout), 1)
    assert not changed_code(code, procfs.executable_bytes(podman.host_pid("app")))

    tracer = tool("inspect", "-p", 1, wrapper=prefix + ["--replace"], binary=image)
    assert tracer.wait() == 0 and b"in use" in tracer.stdout, tracer.stderr
    app.work()
