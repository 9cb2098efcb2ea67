from fsl.core.files import write_json
from fsl.core.progress import say
from pipelines.project import paths
from pipelines.project.params import Params, read_yaml
from pipelines.registry.publishing import publish_run


def run(params: Params) -> None:
    registration = publish_run(params.changed(read_yaml(paths.BEST)))
    write_json(paths.REGISTRATION, registration)
    say(f"Registered as models:/{registration['name']}/{registration['version']}")
