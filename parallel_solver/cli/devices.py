"""`devices`: what the engine gpu could run on."""

import click

from parallel_solver import DeviceError, devices, format_bytes
from parallel_solver.cli import common


@click.command("devices", epilog=common.examples("parallel-solver devices"))
def command() -> int:
    """List the OpenCL devices for the engine gpu.

    The one that would be used is the GPU with the most memory, unless PARALLEL_SOLVER_DEVICE
    is a device's number, a part of its name, or none.
    """
    try:
        found = devices()
    except DeviceError as error:
        print(f"No device can be used: {error}.")
        return 0
    for device in found:
        print(
            f"{device.number}: {device.name} ({device.kind}, {format_bytes(device.memory)}, "
            f"up to n={device.largest_n})"
        )
    if chosen := next((device for device in found if device.chosen), None):
        print(f"Device {chosen.number} would be used.")
    else:
        print("None would be used. To choose one, set PARALLEL_SOLVER_DEVICE to its number.")
    return 0
