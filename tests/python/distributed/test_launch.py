"""What `mxweave launch` starts, where, and with which environment."""

import json
import os
import signal
import sys

import pytest

import mxnet as mx
from launched import LAUNCH, Launched
from mxnet._command import launch, main
from mxnet._command.launch.keeper import share_of
from ranks import MPIRUN

CPUS = sorted(os.sched_getaffinity(0))
REPORT = """
import json, os, sys
facts = {"arguments": sys.argv[1:], "cpus": sorted(os.sched_getaffinity(0)), **os.environ}
with open(f"report{os.environ['RANK']}", "w") as file:
    json.dump(facts, file)
"""


def reports(folder, words, **environment):
    (folder / "report.py").write_text(REPORT)
    with Launched(folder, words, **environment) as job:
        assert job.finish() == (0, "", "")
    return [json.loads(path.read_text()) for path in sorted(folder.glob("report?"))]


def test_ranks_get_the_arguments_the_variables_and_processors_of_their_own(tmp_path):
    arguments = [":", "", "-n", "7", "--num", "--", "a b", "$HOME;'\"", "\n", "é\udcff", "--help"]
    options = ["--num-processes=2", "--mixed_precision", "bf16", "--env", "NOTE=a=b;c"]
    ranks = reports(tmp_path, [*LAUNCH, *options, "report.py", *arguments])
    assert len(ranks) == 2
    for rank, facts in enumerate(ranks):
        expected = {
            "arguments": arguments,
            **dict.fromkeys(["RANK", "LOCAL_RANK", "DMLC_WORKER_ID"], str(rank)),
            **dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE", "DMLC_NUM_WORKER"], "2"),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": "29500",
            "DMLC_ROLE": "worker",
            "ACCELERATE_MIXED_PRECISION": "bf16",
            "NOTE": "a=b;c",
        }
        assert {name: facts[name] for name in expected} == expected
        assert 1 <= int(facts["OMP_NUM_THREADS"]) <= max(1, len(CPUS) // 2)
    if len(CPUS) > 1:
        assert sorted(ranks[0]["cpus"] + ranks[1]["cpus"]) == CPUS


def test_more_ranks_than_processors_keep_to_the_launchers_mask(tmp_path):
    (tmp_path / "hosts").write_text("localhost slots=3\n")
    words = ["taskset", "-c", str(CPUS[-1]), *LAUNCH, "-H", "hosts", "-m", "report"]
    ranks = reports(tmp_path, words, OMP_NUM_THREADS="8")
    assert [(facts["cpus"], facts["OMP_NUM_THREADS"]) for facts in ranks] == [(CPUS[-1:], "1")] * 3


def test_a_rank_has_no_more_threads_than_were_asked_for(tmp_path):
    (facts,) = reports(tmp_path, [*LAUNCH, "report.py"], OMP_NUM_THREADS="1")
    assert (facts["cpus"], facts["OMP_NUM_THREADS"]) == (CPUS, "1")


def test_unbound_ranks_of_a_plain_mpirun_divide_the_threads(tmp_path):
    if mx._core.cpu_budget() < len(CPUS):
        pytest.skip("a quota or OMP_NUM_THREADS limits this process")
    script = "import mxnet; print(mxnet._core.cpu_budget())"
    with Launched(tmp_path, [*MPIRUN, "-n", "2", sys.executable, "-c", script]) as job:
        assert job.finish() == (0, f"{max(1, len(CPUS) // 2)}\n" * 2, "")


@pytest.mark.parametrize(
    ("ranks", "shares", "threads"),
    [
        (2, [[0, 4, 1, 5], [2, 6, 3, 7]], 4),
        (3, [[0, 4], [1, 5], [2, 6, 3, 7]], 2),
        (5, [[0], [4, 1], [5], [2, 6], [3, 7]], 1),
        (9, [[0, 4, 1, 5, 2, 6, 3, 7]] * 9, 1),
    ],
)
def test_a_cores_two_threads_stay_together_while_they_can(ranks, shares, threads):
    cores = [[0, 4], [1, 5], [2, 6], [3, 7]]
    found = [share_of(cores, rank, ranks) for rank in range(ranks)]
    assert found == [(share, threads) for share in shares]


@pytest.fixture
def plan(tmp_path, monkeypatch, capsys):
    """Returns the job that the words would start, or else the error. Keywords are files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(launch, "find_mpirun", lambda: None)
    monkeypatch.setattr(launch, "run_job", lambda _, job: job)
    (tmp_path / "train.py").touch()

    def plan(words, **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            outcome = main(["launch", *(words.split() if isinstance(words, str) else words)])
        except SystemExit as ending:
            outcome = ending.code
        return capsys.readouterr().err if outcome in (1, 2) else outcome

    return plan


def test_the_forms_of_a_command(plan, tmp_path):
    assert plan("-- train.py -h").command == [sys.executable, "train.py", "-h"]
    assert plan("-m a.b -m c").command == [sys.executable, "-m", "a.b", "-m", "c"]
    assert plan("-n 2 -s 0 --launcher local env train.py").command == ["env", "train.py"]
    assert plan(["env A=1 train.py"]).command == ["sh", "-c", "env A=1 train.py"]
    (tmp_path / "train.py").chmod(0o755)
    assert plan("--no-python train.py 1").command == ["./train.py", "1"]


HOSTS = "# The rack\n\nalpha slots = 2  # New\n\tme@beta port=22\ngamma\ngamma"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_hostfile_as_people_save_it(plan, encoding, ending):
    job = plan("-H hosts train.py", hosts=HOSTS.replace("\n", ending).encode(encoding))
    assert list(map(str, job.hosts)) == [
        "alpha slots=2",
        "me@beta slots=1 port=22",
        "gamma slots=2",
    ]
    assert (job.variables["MASTER_ADDR"], job.variables["WORLD_SIZE"]) == ("alpha", "5")


@pytest.mark.parametrize(
    ("hosts", "options", "counts"),
    [
        ("a\nb", "-n 5", [3, 2]),
        ("a slots=4\nb slots=4", "-n 3", [3]),
        ("a\nb\nc", "-n 4 --num_machines 2 --machine_rank 0", [2, 2]),
        ("a max-slots=1\nb", "-n 4", [1, 3]),
    ],
)
def test_ranks_fill_the_slots_in_order(plan, hosts, options, counts):
    job = plan(f"{options} --hostfile hosts train.py", hosts=hosts)
    assert [host.slots for host in job.hosts] == counts


def test_other_machines_get_settings_but_no_credentials(plan, monkeypatch):
    names = ["MXNET_HOME", "PYTHONPATH", "NCCL_DEBUG", "WANTED", "AWS_SECRET_ACCESS_KEY"]
    for name in names:
        monkeypatch.setenv(name, "x")
    variables = plan("--env WANTED -H hosts train.py", hosts="a").variables
    assert [variables.get(name) for name in names] == ["x", "x", "x", "x", None]


YAML = """
compute_environment: LOCAL_MACHINE
debug: false
deepspeed_config:
  gradient_accumulation_steps: 4
  offload_optimizer_device: none
  zero_stage: 3
distributed_type: DEEPSPEED
downcast_bf16: 'no'
fsdp_config: {}
machine_rank: 0
main_process_ip: null
mixed_precision: no
num_processes: 2
tpu_env: []
use_cpu: true
"""
JSON = {
    "deepspeed_config": {"gradient_accumulation_steps": 4, "zero_stage": 3},
    "main_process_ip": None,
    "mixed_precision": "no",
    "num_processes": 2,
    "use_cpu": True,
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [YAML.replace("\n", "\r\n"), json.dumps(JSON)], ids=["y", "j"])
def test_a_configuration_gives_what_the_options_leave_out(plan, text, encoding):
    if not text.startswith("{"):
        pytest.importorskip("yaml")
    job = plan("--config-file config --zero_stage 0 train.py", config=text.encode(encoding))
    assert {name: value for name, value in job.variables.items() if "ACCELERATE" in name} == {
        "ACCELERATE_USE_CPU": "true",
        "ACCELERATE_MIXED_PRECISION": "no",
        "ACCELERATE_GRADIENT_ACCUMULATION_STEPS": "4",
        "ACCELERATE_DEEPSPEED_ZERO_STAGE": "0",
    }
    assert (job.variables["WORLD_SIZE"], job.variables["MASTER_ADDR"]) == ("2", "127.0.0.1")


def test_options_become_variables(plan, tmp_path):
    job = plan("--use_deepspeed --gpu_ids 1,3 --main_process_ip a --main-process-port 7 train.py")
    names = (
        "ACCELERATE_DEEPSPEED_ZERO_STAGE CUDA_VISIBLE_DEVICES WORLD_SIZE MASTER_ADDR MASTER_PORT"
    )
    assert [job.variables[name] for name in names.split()] == ["2", "1,3", "2", "a", "7"]
    job = plan("--use_deepspeed --deepspeed_config_file zero train.py", zero="{}")
    assert job.variables["ACCELERATE_DEEPSPEED_CONFIG_FILE"] == str(tmp_path / "zero")
    assert "ACCELERATE_DEEPSPEED_ZERO_STAGE" not in job.variables


def test_yaml_without_pyyaml(plan, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert "reading YAML needs PyYAML" in plan("--config_file file train.py", file=YAML)


@pytest.mark.parametrize(
    ("words", "file", "message"),
    [
        ("-n 2", "", "name the script"),
        ("-n 0 train.py", "", "expected a whole number, 1 or more"),
        ("absent.py", "", "there is no script or program named 'absent.py'"),
        ("./file", "", "put its interpreter before it"),
        ("--cpu --multi_gpu train.py", "", "exclude each other"),
        ("--gpu_ids first train.py", "", "a list such as 0,2"),
        ("--mixed_precision fp8 train.py", "", "invalid choice"),
        ("--num_machines 2 train.py", "", "no --hostfile names them"),
        ("--num_machines 2 -H file train.py", "a", "but file names 1"),
        ("--machine_rank 1 train.py", "", "run it on the first alone"),
        ("-s 2 train.py", "", "leave out -s"),
        ("--launcher ssh train.py", "", "needs a --hostfile"),
        ("--sync-dst-dir /a train.py", "", "copy this folder"),
        ("--env NEVER_SET train.py", "", "NEVER_SET is not set"),
        ("--deepspeed_config_file absent train.py", "", "absent: No such file"),
        ("-H file train.py", "# none", "file names no machine"),
        ("-H file train.py", "a\nb:4", "line 2: b:4 is ambiguous; write `b slots=4`"),
        ("-H file train.py", "a slots=0", "line 1: got 'slots=0'"),
        ("-H file train.py", "a,b", "'a,b' is not a host's name"),
        ("-H file train.py", "a\na port=2", "line 2: a had other settings"),
        ("-H file train.py", "a slots=3 max_slots=2", "max_slots allow 2 ranks, not 3"),
        ("--config_file file train.py", "[]", "holds no keys"),
        ("--config_file file train.py", '{"num_processes": 1.5}', "got '1.5'"),
        ("--config_file file train.py", '{"distributed_type": "FSDP"}', "distributed_type is FSDP"),
        ("--config_file file train.py", '{"debug": true}', "debug is not supported"),
    ],
)
def test_refusals(plan, words, file, message):
    assert message in plan(words, file=file)


@pytest.mark.skipif(mx.context.num_gpus() > 0, reason="this machine has a GPU")
def test_multi_gpu_is_refused_without_one(plan):
    assert "--multi_gpu needs a GPU" in plan("--multi_gpu train.py")
