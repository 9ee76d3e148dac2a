"""docs/local-stack, as far as it can be checked with no container engine."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.programs import ROOT, output_of


@pytest.fixture(scope="module")
def services():
    compose = ROOT / "docs/local-stack/compose.yaml"
    config = output_of("docker-compose", f"--file={compose}", "config", "--format=json")
    return json.loads(config)["services"]


def test_opens_ports_on_loopback_only(services):
    hosts = {port.get("host_ip") for service in services.values() for port in service["ports"]}
    assert hosts == {"127.0.0.1"}


def test_mounts_files_that_exist(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert {Path(volume["source"]).is_file() for volume in volumes} == {True}


def test_prometheus_accepts_its_files_as_they_are_mounted(services, tmp_path):
    for volume in services["prometheus"]["volumes"]:
        shutil.copy(volume["source"], tmp_path / Path(volume["target"]).name)
    assert "rules found" in output_of("promtool", "check", "config", tmp_path / "prometheus.yml")
