#include "exec/lower/build_program.hpp"

#include <set>

#include "base/text.hpp"
#include "exec/lower/arrays.hpp"
#include "exec/lower/decode.hpp"
#include "exec/lower/first_guesses.hpp"
#include "exec/lower/invariants.hpp"
#include "exec/lower/origins.hpp"
#include "exec/lower/routines.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

constexpr uint64_t kMostLocalBytes = uint64_t{512} << 10;  // a GPU's own limit
constexpr uint64_t kDynamicStackBytes = uint64_t{256} << 10;

std::vector<uint64_t> lay_out_frame(Routine& routine, size_t kernel_parameters) {
  std::vector<uint64_t> offsets(routine.body.variables.size());
  for (size_t i = kernel_parameters; i < offsets.size(); ++i) {
    const ptx::Variable& variable = routine.body.variables[i];
    if (variable.space != ptx::Space::Local && variable.space != ptx::Space::Param) continue;
    offsets[i] = align_up(routine.frame_size, variable.alignment);
    routine.frame_size = offsets[i] + variable.size;
    routine.frame_alignment = std::max<uint64_t>(routine.frame_alignment, variable.alignment);
  }
  return offsets;
}

bool is_straight(const Op& op) {
  return op.transfer == Transfer::Next && !op.collective;
}

// Sets Op::skips of each jump over straight code. Such a plain `if` needs only a mask, which is much quicker
// than parting its lanes and joining them again.
void find_skips(std::vector<Op>& ops, uint32_t first) {
  for (uint32_t at = first; at < ops.size(); ++at) {
    Op& op = ops[at];
    if (!op.guard || op.transfer != Transfer::Jump || op.targets[0] <= at) continue;
    if (std::all_of(ops.begin() + at + 1, ops.begin() + op.targets[0], is_straight))
      op.skips = op.targets[0] - at - 1;
  }
}

void number_fixed_accesses(Program& program) {
  std::set<uint32_t> fixed_rows;
  for (const auto& [slot, value] : program.constants) fixed_rows.insert(slot.row);
  for (const Op& op : program.prologue) {
    for (const Slot slot : op.out) fixed_rows.insert(slot.row);
  }
  for (Op& op : program.ops) {
    if (op.space == Space::Shared && fixed_rows.contains(op.in[0].row))
      op.fixed_access = program.fixed_accesses++;
  }
}

void list_roots(Program& program) {
  std::set<uint64_t> roots;
  for (const Origin& origin : program.origins) roots.insert(origin.roots.begin(), origin.roots.end());
  program.roots = {roots.begin(), roots.end()};
}

class FunctionCompiler {
 public:
  FunctionCompiler(FunctionContext context, const BuildOptions& options)
      : context_(std::move(context)), options_(options), ops_(context_.program.ops) {
    if (options.optimize && !options.checks.profile && context_.is_kernel())
      invariants_.emplace(context_.routine.body, context_.kernel);
  }

  void compile() {
    Routine& routine = context_.routine;
    const ptx::ControlFlow& flow = context_.flow;
    context_.origins = find_origins(
        routine.body, flow, [this](const Operand& variable) { return context_.address_of(variable); });
    if (options_.checks.bounds) context_.arrays = find_arrays(context_);
    if (!context_.is_kernel()) {
      routine.parameters = locations_of(routine.body.parameters);
      routine.returns = locations_of(routine.body.returns);
    }
    routine.entry = static_cast<uint32_t>(ops_.size());
    std::vector<uint32_t> starts(flow.blocks.size());
    for (size_t position = 0; position < flow.order.size(); ++position) {
      starts[flow.order[position]] = static_cast<uint32_t>(ops_.size());
      compile_block(flow.order[position],
                    position + 1 < flow.order.size() ? flow.order[position + 1] : UINT32_MAX);
    }
    // Until now, jumps have named blocks.
    for (size_t i = routine.entry; i < ops_.size(); ++i) {
      for (uint32_t& target : ops_[i].targets) target = starts[target];
    }
    find_skips(ops_, routine.entry);
  }

 private:
  std::vector<Location> locations_of(const std::vector<Operand>& operands) {
    const Instruction none;
    Decoder decoder(context_, none, ops_);
    std::vector<Location> locations;
    try {
      for (const Operand& operand : operands) locations.push_back(decoder.location(operand, Type::None));
    } catch (const Unsupported& unsupported) {
      throw Error(ErrorCode::UnsupportedInstruction, {context_.module.name},
                  "the CPU device cannot call '{}': {}", context_.routine.name, unsupported.reason);
    }
    return locations;
  }

  void compile_block(uint32_t index, uint32_t next) {
    const ptx::BasicBlock& block = context_.flow.blocks[index];
    const std::vector<Instruction>& instructions = context_.routine.body.instructions;
    if (index == context_.flow.exit()) {
      ops_.push_back(make_return(context_));
    } else {
      for (uint32_t i = block.begin; i < block.end; ++i) {
        const bool only_falls_out =
            instructions[i].opcode == Opcode::Ret && !instructions[i].guard && next == context_.flow.exit();
        if (only_falls_out && !options_.checks.profile) return;
        compile_instruction(instructions[i]);
        context_.slots.finish(i);
      }
      const Instruction& last = instructions[block.end - 1];
      const bool falls_through = last.guard || last.info().effect != ptx::Effect::Control;
      if (!falls_through || index + 1 == next) return;
      ops_.push_back(make_jump(index + 1));
    }
    ops_.back().is_extra = true;
    if (block.end > 0) ops_.back().source = &instructions[block.end - 1];
  }

  std::vector<Op>& list_for(Frequency frequency) {
    if (frequency == Frequency::Once) return context_.program.prologue;
    return frequency == Frequency::EachBlock ? context_.program.index_ops : ops_;
  }

  void compile_instruction(const Instruction& instruction) {
    const Frequency frequency = invariants_ ? invariants_->frequency_of(instruction) : Frequency::EachTime;
    const bool hoists = frequency != Frequency::EachTime;
    if (hoists) for_each_written(instruction, [this](uint32_t id) { context_.slots.pin(id); });
    std::vector<Op>& ops = list_for(frequency);
    const size_t before = ops.size();
    try {
      if (context_.routine.body.uses_module_registers && !context_.is_kernel())
        throw Unsupported{"its function shares registers with others"};
      Decoder decoder(context_, instruction, ops);
      decode_instruction(decoder);
      if (options_.checks.is_on() && family_of(instruction) == Family::Hint) decoder.emit({}, {});
      for (const Op& op : std::span(ops).subspan(before)) options_.require_supported(context_.program, op);
      if (hoists && invariants_) invariants_->add(instruction, frequency);
    } catch (const Unsupported& unsupported) {
      ops.resize(before);
      std::string message = fmt::format("the CPU device does not support '{}'", printable(instruction.text));
      if (!unsupported.reason.empty()) message += ": " + unsupported.reason;
      Op& refusal = Decoder(context_, instruction, ops_).emit({}, {});
      refusal.transfer = Transfer::Refusal;
      refusal.detail = static_cast<uint32_t>(context_.program.refusals.size());
      context_.program.refusals.push_back(std::move(message));
    }
  }

  FunctionContext context_;
  const BuildOptions& options_;
  std::vector<Op>& ops_;
  std::optional<InvariantFinder> invariants_;
};

void give_addresses(Program& program) {
  for (const auto& [index, routine] : program.routines) {
    if (&routine == program.kernel) continue;
    const auto [entry, is_new] = program.by_address.emplace(function_address(routine.name), &routine);
    if (is_new) continue;
    throw Error(ErrorCode::LimitExceeded, {},
                "by rare chance, '{}' and '{}' get one address on the CPU device; rename either",
                routine.name, entry->second->name);
  }
}

}  // namespace

std::unique_ptr<Program> build_program(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                                       Variables& variables, const BuildOptions& options) {
  auto program = std::make_unique<Program>();
  program->architecture = options.architecture;
  program->has_clusters = options.has_clusters;
  const std::vector<OrderedFunction> order = order_by_calls(module, function);
  program->routines =
      read_routines(module, order, options.optimize && !options.checks.profile, options.checks.init);
  program->kernel = &program->routines.at(function);
  give_addresses(*program);
  const ptx::SharedLayout shared = lay_out_shared(module, function);
  program->static_shared = shared.static_size;
  if (options.checks.bounds) add_shared_arrays(*program, shared);

  Rows rows(*program);
  for (const auto [index, is_recursive] : order) {
    if (!program->routines.contains(index)) continue;
    Routine& routine = program->routines.at(index);
    const ptx::ControlFlow flow = find_control_flow(routine.body);
    RegisterSlots slots(rows, routine.body, flow);
    std::vector<uint64_t> offsets = lay_out_frame(routine, index == function ? kernel.parameters.size() : 0);
    FunctionCompiler(
        {module, kernel, shared, variables, *program, rows, slots, routine, flow, std::move(offsets)},
        options)
        .compile();
    program->local_size += routine.frame_size + routine.frame_alignment - 1;
    if (!is_recursive) continue;
    routine.saved = slots.all();
    program->has_unbounded_stack = true;
  }
  program->predates_memory_model = module.target.number < 70;
  mark_first_guesses(*program);
  number_fixed_accesses(*program);
  list_roots(*program);
  if (program->has_unbounded_stack) program->local_size += kDynamicStackBytes;
  program->local_size = std::min(program->local_size, kMostLocalBytes);
  if (program->kernel->frame_size > program->local_size) {
    throw Error(ErrorCode::LimitExceeded, {module.name},
                "'{}' needs {} bytes of local memory for each thread, but the limit is {}", kernel.name,
                program->kernel->frame_size, kMostLocalBytes);
  }
  return program;
}

}  // namespace kernspect::exec
