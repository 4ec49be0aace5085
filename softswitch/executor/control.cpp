// Pipelines: their conditionals and tables.
#include "executor/compiler.h"

namespace p4qos::executor {
namespace {

constexpr int kMaxPath = 4000;

const Json* named(const Json& items, const std::string& name) {
  for (const Json& item : items.items()) {
    if (item["name"].text() == name) return &item;
  }
  return nullptr;
}

std::vector<const Json*> successors(const Json& node) {
  if (node.has("expression")) return {&node["true_next"], &node["false_next"]};
  const Json& next = node["next_tables"];
  if (next.has("__HIT__") || next.has("__MISS__")) return {&next.optional("__HIT__"), &next.optional("__MISS__")};
  std::vector<const Json*> all;
  for (const Json& name : node["actions"].items()) all.push_back(&next[name.text()]);
  return all;
}

}  // namespace

// A packet that asks for no copy, digest or further pass goes from the parser to its port without a stop.
void Compiler::compile() {
  const Slot egress_spec = program_.egress_spec.slot;
  const Slot drop = code_.constant(kDropPort);
  program_.starts[kParserAlone] = code_.here();
  parser();
  stop(kParsed);

  program_.starts[kArrival] = program_.starts[kIngress] = code_.here();
  parser();
  pipeline("ingress");
  code_.emit({Op::NoteMetadata});
  code_.free_temporaries();
  Slot requests = program_.mcast_grp.slot;
  for (const Slot request : {kCloneSession, kDigestList, kResubmitList}) {
    requests = code_.compute(Op::Or, requests, request);
  }
  stop_if(Op::IfUnequal, requests, kZero, kIngressRequest);
  stop_if(Op::IfEqual, egress_spec, drop, kDropped);
  code_.move(kEgressPort, egress_spec);
  code_.move(program_.instance_type.slot, kZero);

  program_.starts[kEgress] = code_.here();
  start_egress();
  pipeline("egress");
  stop_if(Op::IfUnequal, kCloneSession, kZero, kEgressClone);

  program_.starts[kDeparser] = code_.here();
  stop_if(Op::IfEqual, egress_spec, drop, kDropped);
  checksums(false);
  for (const Json& call : root_["deparsers"].at(0).optional("primitives").items()) primitive(call);
  deparser();
  stop_if(Op::IfUnequal, kRecirculateList, kZero, kRecirculation);
  stop(kSent);
  program_.code = code_.finish();
}

void Compiler::stop_if(Op test, Slot a, Slot b, Ending ending) {
  const Label otherwise = code_.label();
  code_.jump(otherwise, opposite(test), a, b);
  stop(ending);
  code_.place(otherwise);
}

Compiler::Graph Compiler::sorted(const Json& start, const std::function<const Json&(const Json& name)>& find,
                                 const Successors& next) {
  Graph graph;
  graph.end = code_.label();
  const std::function<void(const Json&, int)> visit = [&](const Json& name, int depth) {
    if (name.is_null() || graph.labels.count(name.text()) != 0) return;
    if (depth > kMaxPath) refuse("a path this long");
    graph.labels[name.text()] = code_.label();
    const Json& node = find(name);
    const std::vector<const Json*> following = next(node);
    for (auto other = following.rbegin(); other != following.rend(); ++other) visit(**other, depth + 1);
    graph.order.push_back(&node);
  };
  visit(start, 0);
  std::reverse(graph.order.begin(), graph.order.end());
  return graph;
}

// The queue is always empty, so a packet leaves it in the microsecond in which it came.
void Compiler::start_egress() {
  const Field* priority = layout_.standard("priority");
  code_.free_temporaries();
  for (const auto& [name, source] : {std::pair<const char*, Slot>{"egress_port", kEgressPort},
                                     {"egress_spec", kZero},
                                     {"packet_length", kLength},
                                     {"egress_global_timestamp", kNowUs},
                                     {"enq_timestamp", kNowUs},
                                     {"enq_qdepth", kZero},
                                     {"deq_timedelta", kZero},
                                     {"deq_qdepth", kZero},
                                     {"qid", priority != nullptr ? priority->slot : Slot{kZero}}}) {
    if (Field* field = layout_.standard(name)) write(*field, slot_value(source));
  }
}

void Compiler::pipeline(const char* name) {
  const Json* description = named(root_["pipelines"], name);
  if (description == nullptr) fail("this is no v1model program: it lacks the pipeline", name);
  const auto find = [description](const Json& node) -> const Json& {
    const Json* conditional = named((*description)["conditionals"], node.text());
    return conditional != nullptr ? *conditional : (*description)["tables"].find("name", node);
  };
  const Graph nodes = sorted((*description)["init_table"], find, successors);
  code_.move(kExited, kZero);
  for (const Json* node : nodes.order) {
    const bool is_conditional = node->has("expression");
    code_.place(nodes.label((*node)["name"]));
    code_.free_temporaries();
    within(is_conditional ? "conditional" : "table", (*node)["name"], [&] {
      for (const Json* next : successors(*node)) {
        if (code_.is_placed(nodes.label(*next))) refuse("a loop");
      }
      if (!is_conditional) return table(*node, nodes);
      values_.jump_if(value((*node)["expression"]), false, nodes.label((*node)["false_next"]));
      code_.jump(nodes.label((*node)["true_next"]));
    });
  }
  code_.place(nodes.end);
}

// Returns the slot that holds the index of the action to run.
Slot Compiler::lookup(const Table& table, int index, const Json& description) {
  std::vector<Slot> key(std::max(table.key_words, 3), kZero);
  for (const Table::KeyField& element : table.key_fields) {
    Value field = read_bits(*element.field);
    for (std::size_t i = 0; i < element.pieces.size(); ++i) {
      const Table::Piece& piece = element.pieces[i];
      const Slot part = values_.word(field, static_cast<int>(i));
      key[piece.word] =
          piece.shift == 0 ? part : code_.compute(Op::Pack, part, code_.constant(piece.shift), key[piece.word]);
    }
  }
  if (table.key_words > kMaxKeyWords) refuse("a key this long");
  key.resize(key.size() + 2, kZero);
  for (int i = 3; i < table.key_words; i += 3) code_.emit({Op::Key, kZero, key[i], key[i + 1], key[i + 2], i});
  const Slot chosen = program_.slots.first_looked_up;
  code_.emit({Op::Lookup, chosen, key[0], key[1], key[2], index});
  code_.emit({Op::NoteLookup, kZero, kZero, kZero, kZero, index});
  if (table.has_meters) {
    const Json& meter = root_["meter_arrays"].find("name", description["direct_meters"]);
    const Label miss = code_.label();
    values_.jump_if(entry_data(0, 1), false, miss);
    const Slot colour = code_.compute(Op::DirectMeter, code_.constant(meter["type"].text() == "bytes" ? 1 : 0));
    write(layout_.field(meter["result_target"]), slot_value(colour, 2));
    code_.place(miss);
  }
  return chosen;
}

void Compiler::table(const Json& description, const Graph& nodes) {
  int index = 0;
  while (program_.tables[index].description != &description) ++index;
  const Table& table = program_.tables[index];
  const std::vector<const Json*> next = successors(description);
  const bool by_hit = description["next_tables"].has("__HIT__") || description["next_tables"].has("__MISS__");
  if (!by_hit && next.size() != table.actions.size()) fail("actions and action_ids differ");
  const std::optional<std::size_t> fixed = table.fixed_action();
  const Slot chosen = fixed ? code_.constant(*fixed) : lookup(table, index, description);
  std::vector<Label> starts;
  for (std::size_t i = 0; i < table.actions.size(); ++i) {
    starts.push_back(code_.label());
    if (i > 0) code_.jump(starts[i], Op::IfEqual, chosen, code_.constant(i));
  }
  for (std::size_t i = 0; i < table.actions.size(); ++i) {
    code_.place(starts[i]);
    action_ = &table.actions[i];
    within("action", (*action_->body)["name"], [this] { action(*action_->body); });
    action_ = nullptr;
    code_.jump(nodes.end, Op::IfUnequal, kExited);
    if (by_hit && !fixed) values_.jump_if(entry_data(0, 1), true, nodes.label(*next[0]));
    code_.jump(nodes.label(*next[by_hit ? 1 : i]));
  }
}

}  // namespace p4qos::executor
