"""Picks the SMs' view by what they are about to run."""

from des_sim.engines.gpu.dispatcher import Dispatcher
from des_sim.engines.gpu.machine import Host
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.engines.gpu.views.sms import SmsView


def view_of(sms: Sms) -> SmsView:
    parts = sms.kernel.components
    match [kernel for part in parts if isinstance(part, Host) for kernel in part.kernels]:
        case [StreamedKernel() as kernel] if hasattr(kernel.source, "task"):
            # Only now, since the interpreter takes long to import.
            from des_sim.engines.gpu.ptx.watching.view import PtxView

            return PtxView(sms, next(p for p in parts if isinstance(p, Dispatcher)), kernel)
    return SmsView(sms)
