#include "objects.h"

typedef int (*Lister)(SymbolHandle, uint32_t*, const char***);

static bool gives(Lister lister, SymbolHandle symbol, const char* expected) {
  uint32_t count;
  const char** strings;
  OK(lister(symbol, &count, &strings));
  const bool has_pairs = lister == MXSymbolListAttr || lister == MXSymbolListAttrShallow;
  return lists(has_pairs ? 2 * count : count, strings, expected);
}

/* data, a dense layer of 4, and a BatchNorm. */
static SymbolHandle network(void) {
  SymbolHandle data = variable("data");
  SymbolHandle dense = node("FullyConnected", "fc", HANDLES(data), PARAMS("num_hidden", "4"));
  SymbolHandle norm = node("BatchNorm", "bn", HANDLES(dense), NULL);
  free_symbols(HANDLES(data, dense));
  return norm;
}

static const char* const kArguments = "data fc_weight fc_bias bn_gamma bn_beta";

TEST(a_symbol_lists_its_parts) {
  SymbolHandle net = network();
  CHECK(gives(MXSymbolListArguments, net, kArguments));
  CHECK(gives(MXSymbolListAuxiliaryStates, net, "bn_moving_mean bn_moving_var"));
  CHECK(gives(MXSymbolListOutputs, net, "bn_output"));
  uint32_t count;
  const char** names;
  OK(NNSymbolListInputNames(net, 0, &count, &names));
  CHECK(count == 7);
  FAILS(NNSymbolListInputNames(net, 3, &count, &names), "option is 3");

  SymbolHandle internals, dense, children, group;
  OK(MXSymbolGetInternals(net, &internals));
  OK(MXSymbolGetNumOutputs(internals, &count));
  CHECK(count == 9);
  FAILS(MXSymbolGetOutput(internals, 9, &dense), "no output 9");
  OK(MXSymbolGetOutput(internals, 3, &dense));
  OK(MXSymbolGetChildren(dense, &children));
  CHECK(gives(MXSymbolListOutputs, children, "data fc_weight fc_bias"));
  OK(MXSymbolCreateGroup(2, HANDLES(dense, net), &group));
  CHECK(gives(MXSymbolListOutputs, group, "fc_output bn_output"));
  const char* text;
  int found;
  OK(MXSymbolGetName(group, &text, &found));
  CHECK(!found && text == NULL);
  OK(MXSymbolPrint(group, &text));
  CHECK(strstr(text, "Op:BatchNorm, Name=bn") != NULL);
  free_symbols(HANDLES(net, internals, dense, children, group));
}

TEST(an_operator_takes_attributes_before_its_inputs) {
  SymbolHandle dense, twin;
  OK(MXSymbolCreateAtomicSymbol(op("FullyConnected"), 1, LIST(const char*, "num_hidden"),
                                LIST(const char*, "2"), &dense));
  OK(MXSymbolSetAttr(dense, "lr_mult", "3"));
  CHECK(gives(MXSymbolListAttrShallow, dense, "__lr_mult__ 3 lr_mult 3 num_hidden 2"));
  const char* text;
  FAILS(MXSymbolSaveToJSON(dense, &text), "FullyConnected without inputs; compose it first");
  OK(MXSymbolCopy(dense, &twin));
  SymbolHandle w = variable("w");
  FAILS(MXSymbolCompose(dense, "fc", 1, LIST(const char*, "wait"), &w), "no input 'wait'");
  FAILS(MXSymbolCompose(dense, "fc", 1, NULL, &twin), "args[0] is the operator");
  OK(MXSymbolCompose(dense, "fc", 1, LIST(const char*, "weight"), &w));
  OK(MXSymbolCompose(twin, "twin", 1, NULL, &dense));
  CHECK(gives(MXSymbolListArguments, twin, "fc_data w fc_bias twin_weight twin_bias"));
  int found;
  OK(MXSymbolGetAttr(twin, "__lr_mult__", &text, &found));
  CHECK(found && strcmp(text, "3") == 0);
  OK(MXSymbolGetAttr(twin, "absent", &text, &found));
  CHECK(!found);
  free_symbols(HANDLES(dense, twin, w));
}

TEST(bad_parameters_are_refused_when_the_operator_is_made) {
  SymbolHandle symbol;
  const char* keys[] = {"num_hidden", "colour"};
  FAILS(MXSymbolCreateAtomicSymbol(op("FullyConnected"), 0, NULL, NULL, &symbol), "num_hidden");
  FAILS(MXSymbolCreateAtomicSymbol(op("sum"), 1, keys + 1, keys, &symbol), "colour");
  FAILS(MXSymbolCreateAtomicSymbol(op("relu"), 1, NULL, keys, &symbol), "keys is null");
  FAILS(MXSymbolCreateVariable(NULL, &symbol), "name is null");
}

TEST(composing_a_graph_replaces_its_variables) {
  SymbolHandle x = variable("x");
  SymbolHandle y = variable("y");
  SymbolHandle sum = node("add_n", "sum", HANDLES(x, x, x), NULL);
  CHECK(gives(MXSymbolListAttr, sum, "sum$num_args 3"));
  FAILS(MXSymbolCompose(sum, NULL, 1, NULL, &y), "name the variables");
  OK(MXSymbolCompose(sum, "other", 1, LIST(const char*, "x"), &y));
  CHECK(gives(MXSymbolListArguments, sum, "y") && gives(MXSymbolListOutputs, sum, "other_output"));

  SymbolHandle again;
  FAILS(MXGenAtomicSymbolFromSymbol(x, &again), "a variable or a group");
  OK(MXGenAtomicSymbolFromSymbol(sum, &again));
  OK(MXSymbolCompose(again, "again", 3, NULL, HANDLES(x, y, x)));
  CHECK(gives(MXSymbolListArguments, again, "x y"));
  free_symbols(HANDLES(x, y, sum, again));
}

TEST(a_symbol_comes_back_from_its_text_and_its_file) {
  SymbolHandle net = network();
  const char* path = scratch_path("net-symbol.json");
  const char* json;
  SymbolHandle from_text, from_file;
  OK(MXSymbolSaveToJSON(net, &json));
  OK(MXSymbolCreateFromJSON(json, &from_text));
  OK(MXSymbolSaveToFile(from_text, path));
  OK(MXSymbolCreateFromFile(path, &from_file));
  CHECK(gives(MXSymbolListArguments, from_file, kArguments));
  FAILS(MXSymbolCreateFromJSON("{\"nodes\": [", &from_text), "the symbol's text");
  FAILS(MXSymbolCreateFromFile(scratch_path("absent.json"), &from_file), "absent.json");
  FAILS(MXSymbolGrad(net, 1, LIST(const char*, "data"), &from_file), "call backward");
  free_symbols(HANDLES(net, from_text, from_file));
}

/* For the arguments, the outputs and the auxiliary states. */
struct Shapes {
  uint32_t count[3];
  const int* ranks[3];
  const int** sizes[3];
  int complete;
};

static int infer(SymbolHandle symbol, uint32_t count, const char** keys, const uint32_t* starts,
                 const int* sizes, struct Shapes* out) {
  return MXSymbolInferShapePartialEx(symbol, count, keys, starts, sizes, out->count, out->ranks,
                                     out->sizes, out->count + 1, out->ranks + 1, out->sizes + 1,
                                     out->count + 2, out->ranks + 2, out->sizes + 2,
                                     &out->complete);
}

TEST(shapes_follow_by_name_or_by_position) {
  SymbolHandle net = network();
  const char* keys[] = {"data"};
  const uint32_t starts[] = {0, 2};
  struct Shapes s;
  for (int by_name = 0; by_name < 2; ++by_name) {
    OK(infer(net, 1, by_name ? keys : NULL, starts, LIST(int, 5, 3), &s));
    CHECK(s.complete && s.count[0] == 5 && s.count[1] == 1 && s.count[2] == 2);
    CHECK(s.ranks[0][1] == 2 && s.sizes[0][1][0] == 4 && s.sizes[0][1][1] == 3);
    CHECK(s.sizes[1][0][0] == 5 && s.sizes[2][1][0] == 4);
  }
  FAILS(infer(net, 1, LIST(const char*, "date"), starts, LIST(int, 5, 3), &s), "no input 'date'");
  FAILS(infer(net, 1, keys, LIST(uint32_t, 2, 0), LIST(int, 5, 3), &s), "must rise");
  FAILS(infer(net, 1, keys, starts, NULL, &s), "data is null");
  FAILS(infer(net, 2, NULL, LIST(uint32_t, 0, 2, 4), LIST(int, 5, 3, 4, 9), &s), "fc");
  OK(MXSymbolFree(net));
}

TEST(the_shape_mode_decides_what_is_unknown) {
  SymbolHandle net = network();
  struct Shapes s;
  const uint32_t starts[] = {0, 2};
  OK(infer(net, 1, NULL, starts, LIST(int, 0, 3), &s));
  CHECK(!s.complete && s.sizes[1][0][0] == 0);
  OK(infer(net, 0, NULL, NULL, NULL, &s));
  CHECK(!s.complete && s.ranks[0][0] == 0);
  int mode;
  OK(MXSetIsNumpyShape(1, &mode));
  OK(infer(net, 1, NULL, starts, LIST(int, 0, 3), &s));
  CHECK(s.complete && s.sizes[1][0][0] == 0);
  OK(infer(net, 1, NULL, starts, LIST(int, -1, 3), &s));
  CHECK(!s.complete && s.sizes[1][0][0] == -1);
  OK(infer(net, 0, NULL, NULL, NULL, &s));
  CHECK(s.ranks[0][0] == -1);
  OK(MXSetIsNumpyShape(mode, &mode));
  OK(MXSymbolFree(net));
}

TEST(shapes_have_a_wide_form_and_an_unsigned_one) {
  SymbolHandle net = network();
  int complete;
  size_t counts[3];
  const int* ranks[3];
  const int64_t** sizes[3];
  OK(MXSymbolInferShapePartialEx64(net, 1, NULL, LIST(int64_t, 0, 2), LIST(int64_t, 1LL << 33, 3),
                                   counts, ranks, sizes, counts + 1, ranks + 1, sizes + 1,
                                   counts + 2, ranks + 2, sizes + 2, &complete));
  CHECK(complete && sizes[1][0][0] == 1LL << 33);
  uint32_t n[3];
  const uint32_t* r[3];
  const uint32_t** s[3];
  OK(MXSymbolInferShape(net, 1, NULL, LIST(uint32_t, 0, 2), LIST(uint32_t, 5, 3), n, r, s, n + 1,
                        r + 1, s + 1, n + 2, r + 2, s + 2, &complete));
  CHECK(complete && r[1][0] == 2 && s[1][0][0] == 5);
  FAILS(MXSymbolInferShape(net, 0, NULL, NULL, NULL, n, r, s, n, r, s, n, NULL, s, &complete),
        "is null");
  OK(MXSymbolFree(net));
}

TEST(dtypes_follow) {
  SymbolHandle net = network();
  uint32_t n[3];
  const int* codes[3];
  int complete;
  OK(MXSymbolInferType(net, 1, LIST(const char*, "data"), LIST(int, kFloat64), n, codes, n + 1,
                       codes + 1, n + 2, codes + 2, &complete));
  CHECK(complete && n[0] == 5 && codes[0][1] == kFloat64 && codes[1][0] == kFloat64);
  OK(MXSymbolInferTypePartial(net, 1, NULL, LIST(int, -1), n, codes, n + 1, codes + 1, n + 2,
                              codes + 2, &complete));
  CHECK(!complete && codes[1][0] == -1);
  FAILS(MXSymbolInferType(net, 1, NULL, LIST(int, 99), n, codes, n, codes, n, codes, &complete),
        "code 99");
  OK(MXSymbolFree(net));
}

static int optimize(SymbolHandle symbol, NDArrayHandle weight, uint32_t options, bool skip_infer,
                    SymbolHandle* out) {
  int counts[2] = {-1, -1};
  NDArrayHandle* arrays;
  char** names;
  const char* keys[] = {"data"};
  const int status = MXOptimizeForBackend(
      symbol, "MKLDNN", kCpu, out, 2, LIST(NDArrayHandle, NULL, weight), 0, NULL, options, keys,
      keys, 1, keys, LIST(int64_t, 5, 3), LIST(uint32_t, 0, 2), 0, NULL, NULL, 0, NULL, NULL,
      skip_infer, counts, &arrays, &names, counts + 1, &arrays, &names);
  CHECK(status != 0 || (counts[0] == 0 && counts[1] == 0));
  return status;
}

TEST(a_backend_refuses_a_count_of_arrays_without_a_list) {
  SymbolHandle net = network(), out;
  int count;
  NDArrayHandle* arrays;
  char** names;
  FAILS(MXOptimizeForBackend(net, "MKLDNN", kCpu, &out, UINT32_MAX, NULL, 0, NULL, 0, NULL, NULL, 0,
                             NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, false, &count, &arrays,
                             &names, &count, &arrays, &names),
        "in_args_handle is null");
  OK(MXSymbolFree(net));
}

TEST(a_backend_gives_a_checked_copy) {
  SymbolHandle net = network();
  SymbolHandle copies[3];
  FAILS(MXGenBackendSubgraph(net, "TensorRT", copies), "no backend 'TensorRT'");
  OK(MXGenBackendSubgraph(net, "MKLDNN_QUANTIZE", copies));
  NDArrayHandle misfit = array(SHAPE(1, 1), LIST(float, 1));
  FAILS(optimize(net, misfit, 0, false, copies + 1), "fc");
  FAILS(optimize(net, NULL, 1, false, copies + 1), "no option 'data'");
  OK(optimize(net, misfit, 0, true, copies + 1));
  OK(optimize(net, NULL, 0, false, copies + 2));
  for (int i = 0; i < 3; ++i) CHECK(gives(MXSymbolListArguments, copies[i], kArguments));
  OK(MXNDArrayFree(misfit));
  free_symbols(HANDLES(net, copies[0], copies[1], copies[2]));
}
