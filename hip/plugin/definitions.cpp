// This walks the tree by hand, because RecursiveASTVisitor takes three times as long to compile.
#include "hip/plugin/definitions.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SetVector.h>

#include <unordered_map>

#include "base/digest.hpp"

namespace kernspect::hip {
namespace {

using namespace clang;

// Names a place in the source in a way that two compilations of it agree on.
class PlaceKeys {
 public:
  explicit PlaceKeys(const SourceManager& sources) : sources_(sources) {}

  std::string key(SourceLocation location) {
    if (location.isInvalid()) return "";
    const auto known = keys_.find(location.getRawEncoding());
    if (known != keys_.end()) return known->second;
    const Digest digest = digest_of(location.isMacroID() ? within_macro(location) : within_file(location));
    return keys_[location.getRawEncoding()] = fmt::format("{:016x}", digest.low);
  }

 private:
  std::string within_macro(SourceLocation location) {
    return key(sources_.getImmediateSpellingLoc(location)) + "@" +
           key(sources_.getImmediateExpansionRange(location).getBegin());
  }

  // Pasted tokens and the command line lie in no file. A header of the user's may be included many times.
  std::string within_file(SourceLocation location) {
    const auto [id, offset] = sources_.getDecomposedLoc(location);
    const FileEntry* file = sources_.getFileEntryForID(id);
    if (file == nullptr) return "";
    const std::string includer = sources_.isInSystemHeader(location) ? "" : key(sources_.getIncludeLoc(id));
    return fmt::format("{}:{}:{}<{}", file->getUniqueID().getDevice(), file->getUniqueID().getFile(), offset,
                       includer);
  }

  const SourceManager& sources_;
  std::unordered_map<SourceLocation::UIntTy, std::string> keys_;
};

TemplateSpecializationKind specialization_of(const Decl* declaration) {
  if (const auto* function = dyn_cast<FunctionDecl>(declaration))
    return function->getTemplateSpecializationKind();
  if (const auto* variable = dyn_cast<VarDecl>(declaration)) return variable->getTemplateSpecializationKind();
  const auto* record = dyn_cast<CXXRecordDecl>(declaration);
  return record != nullptr ? record->getTemplateSpecializationKind() : TSK_Undeclared;
}

// An instance of a template, or a part of one.
bool is_instance(const Decl* declaration) {
  for (; !isa<TranslationUnitDecl>(declaration);
       declaration = cast<Decl>(declaration->getLexicalDeclContext())) {
    if (isTemplateInstantiation(specialization_of(declaration))) return true;
  }
  return false;
}

// Null unless it is a function or a lasting variable that this file defines.
ValueDecl* definition_of(ValueDecl* declaration) {
  if (auto* function = dyn_cast_or_null<FunctionDecl>(declaration)) {
    FunctionDecl* definition = function->getDefinition();
    return definition != nullptr && definition->hasBody() && !definition->isTemplated() ? definition
                                                                                        : nullptr;
  }
  auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  return variable != nullptr && variable->isFileVarDecl() && !variable->isTemplated()
             ? variable->getDefinition()
             : nullptr;
}

// Clang itself marks constants as `__constant__`, and registers none of those.
bool is_on_device(const ValueDecl* definition) {
  if (isa<FunctionDecl>(definition)) return definition->hasAttr<CUDAGlobalAttr>();
  if (definition->hasAttr<HIPManagedAttr>()) return true;
  const auto is_written = [](const Attr* attribute) {
    return attribute != nullptr && !attribute->isImplicit();
  };
  return !definition->hasAttr<CUDASharedAttr>() && (is_written(definition->getAttr<CUDADeviceAttr>()) ||
                                                    is_written(definition->getAttr<CUDAConstantAttr>()));
}

struct Mention {
  SourceLocation place;
  ValueDecl* target = nullptr;
};

// The instances that one definition mentions.
class MentionFinder {
 public:
  std::vector<Mention> find(ValueDecl* definition) {
    if (auto* variable = dyn_cast<VarDecl>(definition)) waiting_.push_back(variable->getInit());
    if (auto* function = dyn_cast<FunctionDecl>(definition)) waiting_.push_back(function->getBody());
    if (auto* constructor = dyn_cast<CXXConstructorDecl>(definition)) add_parts(*constructor);
    while (!waiting_.empty()) {
      Stmt* statement = waiting_.back();
      waiting_.pop_back();
      if (statement != nullptr) visit(statement);
    }
    return std::move(mentions_);
  }

 private:
  void add(SourceLocation place, ValueDecl* declaration) {
    ValueDecl* definition = definition_of(declaration);
    if (definition != nullptr && is_instance(definition)) mentions_.push_back({place, definition});
  }

  // Making an object leads to its virtual functions and its destructor, which nothing need mention.
  void add_parts(const CXXConstructorDecl& constructor) {
    for (const CXXCtorInitializer* initializer : constructor.inits())
      waiting_.push_back(initializer->getInit());
    for (CXXMethodDecl* method : constructor.getParent()->methods()) {
      if (method->isVirtual() || isa<CXXDestructorDecl>(method)) add({}, method);
    }
  }

  void visit(Stmt* statement) {
    if (auto* name = dyn_cast<DeclRefExpr>(statement)) add(name->getLocation(), name->getDecl());
    if (auto* member = dyn_cast<MemberExpr>(statement)) add(member->getMemberLoc(), member->getMemberDecl());
    if (auto* made = dyn_cast<CXXConstructExpr>(statement)) add(made->getLocation(), made->getConstructor());
    if (auto* made = dyn_cast<CXXInheritedCtorInitExpr>(statement))
      add(made->getLocation(), made->getConstructor());
    if (auto* implied = dyn_cast<CXXDefaultArgExpr>(statement)) waiting_.push_back(implied->getExpr());
    if (auto* implied = dyn_cast<CXXDefaultInitExpr>(statement)) waiting_.push_back(implied->getExpr());
    if (auto* lambda = dyn_cast<LambdaExpr>(statement)) {
      add(lambda->getBeginLoc(), lambda->getCallOperator());
      waiting_.insert(waiting_.end(), lambda->capture_init_begin(), lambda->capture_init_end());
      return;
    }
    for (Stmt* child : statement->children()) waiting_.push_back(child);
  }

  std::vector<Stmt*> waiting_;
  std::vector<Mention> mentions_;
};

class DefinitionFinder {
 public:
  explicit DefinitionFinder(ASTContext& context) : keys_(context.getSourceManager()) {
    visit(context.getTranslationUnitDecl());
  }

  FoundDefinitions finish() {
    llvm::SetVector<ValueDecl*> needed;
    bool has_instances = false;
    for (ValueDecl* definition : all_) {
      if (!is_on_device(definition)) continue;
      needed.insert(definition);
      has_instances |= is_instance(definition);
    }
    if (has_instances) add_those_that_lead_to(needed);

    llvm::DenseMap<ValueDecl*, uint32_t> positions;
    for (ValueDecl* definition : needed) positions.try_emplace(definition, positions.size());
    for (ValueDecl* definition : needed) add(definition, positions);
    for (ValueDecl* definition : needed) add_explicit_instantiation(definition, positions[definition]);
    return std::move(found_);
  }

 private:
  template <class Template>
  void visit_instances(Decl* declaration) {
    auto* pattern = dyn_cast<Template>(declaration);
    if (pattern == nullptr) return;
    for (auto* instance : pattern->specializations()) visit(instance);
  }

  void visit(Decl* declaration) {
    if (declaration == nullptr || declaration->isInvalidDecl() || !visited_.insert(declaration).second)
      return;
    if (auto* friendship = dyn_cast<FriendDecl>(declaration)) visit(friendship->getFriendDecl());
    visit_instances<FunctionTemplateDecl>(declaration);
    visit_instances<ClassTemplateDecl>(declaration);
    visit_instances<VarTemplateDecl>(declaration);
    if (declaration->isTemplated()) return;
    if (ValueDecl* definition = definition_of(dyn_cast<ValueDecl>(declaration))) {
      all_.insert(definition);
      visit(definition);
    }
    auto* variable = dyn_cast<VarDecl>(declaration);
    if (variable != nullptr && variable->hasAttr<CUDASharedAttr>() && variable->hasExternalStorage())
      found_.dynamic_shared.push_back(variable);
    if (auto* scope = dyn_cast<DeclContext>(declaration)) {
      for (Decl* member : scope->decls()) visit(member);
    }
  }

  void add_those_that_lead_to(llvm::SetVector<ValueDecl*>& needed) {
    llvm::DenseMap<ValueDecl*, std::vector<ValueDecl*>> users;
    for (size_t i = 0; i < all_.size(); ++i) {
      ValueDecl* user = all_[i];
      for (const Mention& mention : mentions_[user] = MentionFinder().find(user)) {
        users[mention.target].push_back(user);
        all_.insert(mention.target);
      }
    }
    for (size_t i = 0; i < needed.size(); ++i) {
      for (ValueDecl* user : users[needed[i]]) needed.insert(user);
    }
  }

  // What the compiler declares for a class has the class's place, so kinds and arity tell those apart.
  std::string origin_of(const ValueDecl* definition) {
    const auto* function = dyn_cast<FunctionDecl>(definition);
    const unsigned arity = function != nullptr && function->isImplicit() ? function->getNumParams() : 0;
    return fmt::format("{}.{}.{}", keys_.key(definition->getLocation()), int{definition->getKind()}, arity);
  }

  void add(ValueDecl* declaration, const llvm::DenseMap<ValueDecl*, uint32_t>& positions) {
    const auto position = static_cast<uint32_t>(found_.definitions.size());
    Definition definition{origin_of(declaration), is_instance(declaration)};
    for (const Mention& mention : mentions_[declaration]) {
      const auto target = positions.find(mention.target);
      if (target != positions.end())
        definition.references.push_back(
            {keys_.key(mention.place) + ">" + origin_of(mention.target), target->second});
    }
    found_.definitions.push_back(std::move(definition));
    if (!is_on_device(declaration)) return;
    if (auto* kernel = dyn_cast<FunctionDecl>(declaration)) found_.kernels.emplace_back(kernel, position);
    if (auto* variable = dyn_cast<VarDecl>(declaration)) found_.variables.emplace_back(variable, position);
  }

  // `template void k<long>(long);` mentions an instance from within no definition.
  void add_explicit_instantiation(const ValueDecl* declaration, uint32_t position) {
    if (specialization_of(declaration) != TSK_ExplicitInstantiationDefinition) return;
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    const SourceLocation place = function != nullptr ? function->getPointOfInstantiation()
                                                     : cast<VarDecl>(declaration)->getPointOfInstantiation();
    found_.definitions.push_back({keys_.key(place) + ">" + origin_of(declaration), false, {{"", position}}});
  }

  PlaceKeys keys_;
  llvm::DenseSet<Decl*> visited_;
  llvm::SetVector<ValueDecl*> all_;
  std::unordered_map<ValueDecl*, std::vector<Mention>> mentions_;
  FoundDefinitions found_;
};

}  // namespace

FoundDefinitions find_definitions(ASTContext& context) {
  return DefinitionFinder(context).finish();
}

}  // namespace kernspect::hip
