import json
import subprocess

import kubernetes_validate
import yaml

from tests.support.commands import require_program
from tests.support.kafka import ROOT


def run_command(*command):
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def test_compose_accepts_the_file_and_publishes_only_on_loopback():
    config = run_command(
        require_program("docker-compose"), "--profile", "monitoring", "config", "--format", "json"
    )
    services = json.loads(config)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    for volume in (volume for service in services for volume in service.get("volumes", [])):
        assert volume["type"] == "volume" or (ROOT / volume["source"]).exists()


def test_kubernetes_manifests_build_and_fit_the_api():
    resources = list(
        yaml.safe_load_all(run_command(require_program("kubectl"), "kustomize", "deploy/kubernetes"))
    )
    [scaler] = [resource for resource in resources if resource["kind"] == "ScaledObject"]
    resources.remove(scaler)  # a custom resource of KEDA, for which the validator has no schema
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    pods = {
        resource["metadata"]["name"]: resource["spec"]["template"]["spec"]
        for resource in resources
        if resource["kind"] == "Deployment"
    }
    assert scaler["spec"]["scaleTargetRef"]["name"] in pods
    assert scaler["spec"]["triggers"][0]["metadata"]["topic"] == "papers.new"
    for pod in pods.values():
        [container] = pod["containers"]
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        assert container["args"][0] == "worker"
    [container] = pods["paperwire-dashboard"]["containers"]
    index_directory = container["args"][container["args"].index("--index-directory") + 1]
    mount_paths = {mount["mountPath"] for mount in container["volumeMounts"]}
    assert mount_paths == {index_directory, "/tmp", "/etc/paperwire"}
