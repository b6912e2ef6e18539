"""A block never sees half of another's ordered vector store, which CUB's scans rely on."""

import numpy as np
import pytest
from support import write_ptx
from support.cpu import require_jit, run_once

# Block 0 stores pairs of equal numbers. Block 1 counts those that it sees unequal, and those that are new.
KERNEL = """
.entry k(.param .u64 pairs, .param .u64 counts) {{
  .reg .b64 %p, %c; .reg .b32 %i, %t, %block, %torn, %new; .reg .b{bits} %x, %y, %last; .reg .pred %if;
  ld.param.u64 %p, [pairs]; ld.param.u64 %c, [counts];
  mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x; mad.wide.u32 %p, %t, {step}, %p;
  mov.u32 %i, 0; mov.u32 %torn, 0; mov.u32 %new, 0; mov.b{bits} %last, 0;
  setp.ne.u32 %if, %block, 0; @%if bra READ;
WRITE:
  add.u32 %i, %i, 1; cvt.u{bits}.u32 %x, %i;
  st.{order}.v2.u{bits} [%p], {{%x, %x}};
  setp.lt.u32 %if, %i, 100000; @%if bra WRITE;
  ret;
READ:
  ld.{order}.v2.u{bits} {{%x, %y}}, [%p];
  setp.ne.u{bits} %if, %x, %y; @%if add.u32 %torn, %torn, 1;
  setp.ne.u{bits} %if, %x, %last; @%if add.u32 %new, %new, 1; mov.b{bits} %last, %x;
  setp.lt.u{bits} %if, %x, 100000; @%if bra READ;
  red.global.add.u32 [%c], %torn; red.global.add.u32 [%c+4], %new;
  ret;
}}"""


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
@pytest.mark.parametrize("order", ["relaxed.gpu", "volatile"])
@pytest.mark.parametrize(("bits", "step"), [(32, 0), (32, 8), (64, 0), (64, 16), (64, 48)])
def test_a_pair_is_seen_whole(bits, step, order, engine, tmp_path):
    if engine == "jit":
        require_jit()
    path = write_ptx(tmp_path, KERNEL.format(bits=bits, step=step, order=order))
    flags = ["--grid", 2, "--block", 32, "--threads", 2, "--engine", engine]
    torn, new = run_once(path, "k", [np.zeros(48 * 32, "u1"), np.zeros(2, "u4")], flags)[1][1]
    assert (torn, new >= 32) == (0, True)
