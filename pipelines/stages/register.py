from fsl.files import write_json
from fsl.progress import say
from pipelines import paths
from pipelines.params import Params, read_yaml
from pipelines.publishing import publish


def run(params: Params) -> None:
    registration = publish(params.changed(read_yaml(paths.BEST)))
    write_json(paths.REGISTRATION, registration)
    say(f"Registered as models:/{registration['name']}/{registration['version']}")
