"""Finding, checking and installing the OpenMMLab stack. Nothing here imports it at load time."""
