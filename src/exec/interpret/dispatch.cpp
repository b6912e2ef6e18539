#include "exec/interpret/instructions.hpp"
#include "ptx/validate.hpp"

namespace kernspect::exec {
namespace {

using Family = void (*)(Decoder&);

// For hints and waits that mean nothing when memory is coherent and copies are immediate.
void decode_nothing(Decoder&) {}

Family family_of(const Instruction& instruction) {
  using enum ptx::Opcode;
  // clang-format off
  switch (instruction.opcode) {
    case Abs: case Add: case Div: case Mad: case Max: case Min: case Mul: case Neg: case Sub:
      return is_float(instruction.type()) ? decode_float : decode_integer;
    case Addc: case Dp2a: case Dp4a: case Mad24: case Madc: case Mul24: case Rem: case Sad: case Subc:
      return decode_integer;
    case Copysign: case Cos: case Ex2: case Fma: case Lg2: case Rcp: case Rsqrt: case Sin: case Sqrt:
    case Tanh: case Testp:
      return decode_float;
    case And: case Bfe: case Bfi: case Bfind: case Bmsk: case Brev: case Clz: case Cnot: case Fns: case Lop3:
    case Not: case Or: case Popc: case Prmt: case Shf: case Shl: case Shr: case Szext: case Xor:
      return decode_bits;
    case Cvt: case CvtPack:
      return decode_conversion;
    case Set: case Setp: case Slct:
      return decode_comparison;
    case Createpolicy: case Cvta: case Isspacep: case Mov: case Selp:
      return decode_move;
    case CpAsync: case Fence: case Ld: case Ldu: case Membar: case St:
      return decode_memory;
    case Atom: case Red:
      return decode_atomic;
    case CpAsyncArrive: case MbarrierArrive: case MbarrierArriveDrop: case MbarrierInit: case MbarrierInval:
    case MbarrierPendingCount: case MbarrierTestWait: case MbarrierTryWait:
      return decode_mbarrier;
    case Bra: case Brkpt: case Brx: case Exit: case Nanosleep: case Ret: case Trap:
      return decode_control;
    case Alloca: case Call: case Stackrestore: case Stacksave:
      return decode_call;
    case Activemask: case BarWarp: case Elect: case Match: case Redux: case Shfl: case Vote:
      return decode_warp;
    case Bar: case BarArrive: case BarRed: case Barrier: case BarrierArrive: case BarrierRed:
      return decode_barrier;
    case Ldmatrix: case Mma: case Movmatrix: case Stmatrix: case WmmaLoadA: case WmmaLoadB: case WmmaLoadC:
    case WmmaMma: case WmmaStore:
      return decode_matrix;
    case Applypriority: case CpAsyncCommit: case CpAsyncWait: case CpAsyncWaitAll: case Discard:
    case GriddepLaunch: case GriddepWait: case Pmevent: case Prefetch: case Prefetchu:
      return decode_nothing;
    default:
      return instruction.opcode >= Vabsdiff && instruction.opcode <= Vsub4 ? decode_video : nullptr;
  }
  // clang-format on
}

}  // namespace

void decode_instruction(Decoder& in) {
  const Instruction& instruction = in.instruction;
  if (instruction.opcode == Opcode::Unknown || instruction.has(Modifier::Unknown))
    throw Unsupported{"it is not a known instruction"};
  const Family family = instruction.info().runs_on_cpu ? family_of(instruction) : nullptr;
  if (family == nullptr) throw Unsupported{};
  if (ptx::is_slip(in.context.module, in.context.routine.body, instruction))
    throw Unsupported{"ptxas accepts this form, but the PTX ISA does not say what it does"};
  const auto is_narrow = [](Type type) { return type >= Type::E4M3x4 && type <= Type::B1024; };
  if (std::ranges::any_of(instruction.types, is_narrow))
    throw Unsupported{"one of its types is not supported"};
  const bool moves_data = family == decode_memory || instruction.opcode == Opcode::Mov;
  if (instruction.type() == Type::B128 && !moves_data) throw Unsupported{"128-bit values can only be moved"};
  if (instruction.vector_size > 1 && !moves_data && family != decode_atomic)
    throw Unsupported{"it takes no vectors"};
  family(in);
}

}  // namespace kernspect::exec
