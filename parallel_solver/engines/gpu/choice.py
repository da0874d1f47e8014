"""What is known of each OpenCL device, and which of them is used."""

from typing import Literal, NamedTuple

from parallel_solver.errors import DeviceError

DEVICE_SWITCH = "PARALLEL_SOLVER_DEVICE"
NO_DEVICE = "none"  # the value of that switch that keeps all work on the CPU
MOST_DIGITS = 2  # of a device's number; 4090 is a part of a name

NO_DRIVER = (
    "no OpenCL driver offers a device; install the one of your card's maker, or PoCL (on Debian, "
    "pocl-opencl-icd) to try it on the CPU. PoCL offers none if it cannot write to the home "
    "folder or to POCL_CACHE_DIR. In a container with an NVIDIA card, set "
    "OCL_ICD_VENDORS=libnvidia-opencl.so.1. WSL 2 has no OpenCL for NVIDIA's cards"
)


class NoDeviceError(DeviceError):
    """There is no device to use, as opposed to one that has failed."""


class DeviceInfo(NamedTuple):
    """One of the devices that `devices` lists.

    Attributes:
        number, name: Either selects it in PARALLEL_SOLVER_DEVICE, as does a part of the name.
        kind: "GPU", "CPU" or "other".
        memory: The bytes that a pass may take on it.
        largest_n: The most numbers for which every game fits into that memory.
        chosen: Whether it is the one that would be used.
    """

    number: int
    name: str
    kind: Literal["GPU", "CPU", "other"]
    memory: int
    largest_n: int
    chosen: bool = False


def choose(devices: list[DeviceInfo], switch: str) -> DeviceInfo:
    """The device that the switch names, or else the GPU with the most memory."""
    if switch.isdecimal() and len(switch) <= MOST_DIGITS:
        fitting = [device for device in devices if device.number == int(switch)]
        lack = f"{DEVICE_SWITCH} is {switch}, and no device has that number"
    elif switch:
        fitting = [device for device in devices if switch in device.name.lower()]
        lack = f"{DEVICE_SWITCH} is {switch!r}, and no device has that in its name"
    else:
        fitting = [device for device in devices if device.kind == "GPU"]
        lack = f"no device is a GPU, and another kind is used only if {DEVICE_SWITCH} names it"
    if not fitting:
        listed = "; ".join(f"{device.number}, {device.name}" for device in devices)
        raise NoDeviceError(f"{lack} (found: {listed})")
    return max(fitting, key=lambda device: device.memory)
