"""Networks from timm. The network is contacted only for weights that are not yet on disk."""

from typing import Any

from fsl.core.errors import InputError


def timm_model(name: str, side: int, pretrained: bool) -> Any:
    import timm
    from huggingface_hub import try_to_load_from_cache

    if ":" in name or not timm.is_model(name):
        raise InputError(f"encoder.name: timm has no model {name!r}. See timm.list_pretrained().")
    try:
        config = timm.get_pretrained_cfg(name)
        options: dict[str, Any] = {"img_size": side} if config and config.fixed_input_size else {}
        if pretrained and config and config.hf_hub_id:
            repository = config.hf_hub_id.rstrip("/")
            if isinstance(file := try_to_load_from_cache(repository, "model.safetensors"), str):
                options["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
        return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except (AssertionError, OSError, RuntimeError) as error:
        raise InputError(
            f"Could not load {name}: {str(error).splitlines()[0]} "
            "Check the name and size; its first use needs a connection to huggingface.co."
        ) from error
