"""What modules refuse, and what they do that MXNet's cannot."""

import collections
import pickle

import numpy as np
import pytest
from module_programs import agree, helpers

import mxnet as mx
from side_by_side import assert_same

S = mx.sym


@pytest.fixture
def h():
    return helpers()


def ready(h, **options):
    module, data = mx.mod.Module(h.classifier(), **options), h.examples()
    module.bind(data.provide_data, data.provide_label)
    module.init_params(h.Seeded())
    module.init_optimizer()
    return module


def step(module, batch):
    module.forward_backward(batch)
    module.update()


def test_names_that_do_not_match_are_reported(h):
    with pytest.raises(ValueError, match=r"data_names has 'x'.*\['data', 'softmax_label'\]"):
        mx.mod.Module(h.classifier(), data_names=["x"])
    with pytest.raises(ValueError, match=r"fixed_param_names has 'fc1'.*fc1_weight"):
        mx.mod.Module(h.classifier(), fixed_param_names=["fc1"])
    with pytest.warns(UserWarning, match="label_names has 'y'"):
        mx.mod.Module(h.classifier(), label_names=["y"])
    module = mx.mod.Module(h.classifier())
    with pytest.raises(ValueError, match=r"data_shapes describes \['x'\].*\['data'\]"):
        module.bind([("x", (2, 4))])
    with pytest.warns(UserWarning, match=r"label_shapes describes \[\].*softmax_label"):
        module.bind([("data", (2, 4))])


def test_a_step_out_of_order_names_the_missing_one(h):
    module, data = mx.mod.Module(h.classifier()), h.examples()
    with pytest.raises(AssertionError, match="call bind"):
        module.init_params()
    module.bind(data.provide_data, data.provide_label, for_training=False)
    with pytest.raises(AssertionError, match="call init_params"):
        module.forward(data.next())
    module.init_params()
    with pytest.raises(AssertionError, match="call init_optimizer"):
        module.update()
    with pytest.raises(AssertionError, match="for_training=True"):
        module.backward()
    with pytest.raises(AssertionError, match="inputs_need_grad"):
        module.get_input_grads()


def test_a_refused_call_changes_nothing(h):
    module, batch = ready(h, context=h.TWO), h.examples().next()
    step(module, batch)
    before = h.values([module.get_params(), module.predict(batch.data[0])])
    args, auxs = ({name: a + 1 for name, a in each.items()} for each in module.get_params())
    with pytest.raises(mx.MXNetError, match=r"fc2_bias has shape \(5,\)"):
        module.set_params({**args, "fc2_bias": mx.nd.ones(5)}, auxs)
    with pytest.raises(RuntimeError, match="bn_moving_mean"):
        module.set_params(args, {})
    with pytest.raises(ValueError, match="fc3_bias"):
        module.set_params({**args, "fc3_bias": mx.nd.ones(3)}, auxs, allow_missing=True)
    with pytest.raises(mx.MXNetError, match=r"fc1_weight from \(6, 4\) to \(6, 9\)"):
        module.forward(mx.io.DataBatch([mx.nd.ones((6, 9))]))
    with pytest.raises(ValueError, match="leaves a device empty"):
        module.forward(mx.io.DataBatch([mx.nd.ones((1, 4))]))
    with pytest.raises(ValueError, match="0 data arrays"):
        module.forward(mx.io.DataBatch([]))
    assert_same(h.values([module.get_params(), module.predict(batch.data[0])]), before, 0)


def test_batches_may_come_without_labels_and_then_with_them_again(h):
    module, batch = ready(h), h.examples(6, 6).next()
    module.forward_backward(batch)
    expected = h.values(module._exec_group.grad_arrays)
    for size in (3, 6):
        bare = collections.namedtuple("Batch", "data")([np.ones((size, 4))])
        module.forward(bare, is_train=False)
        assert module.output_shapes == [("softmax_output", (size, 3))]
    module.forward_backward(batch)
    assert_same(h.values(module._exec_group.grad_arrays), expected, 0)


def test_predicting_one_array_does_not_train(h):
    module, data = ready(h), h.examples(8)
    before = h.values(module.get_params())
    assert_same(module.predict(data.data[0][1].asnumpy()).asnumpy(), module.predict(data).asnumpy())
    assert_same(h.values(module.get_params()), before, 0)


def test_binding_again_keeps_what_was_learnt(h):
    module, data = ready(h), h.examples()
    step(module, data.next())
    expected = module.predict(data).asnumpy()
    module.bind([("data", (2, 4))], [("softmax_label", (2,))], False, force_rebind=True)
    assert_same(module.predict(data).asnumpy(), expected)


def test_parameters_set_during_training_reach_the_store(h):
    module = ready(h, context=h.TWO)
    assert module._update_on_kvstore
    module.set_params({"fc2_bias": mx.nd.full(3, 50)}, {}, allow_missing=True)
    step(module, h.examples().next())
    np.testing.assert_allclose(module.get_params()[0]["fc2_bias"].asnumpy(), 50, atol=0.01)


def test_a_module_sees_the_updates_of_one_that_shares_its_parameters(h):
    owner, other, data = ready(h), mx.mod.Module(h.classifier()), h.examples()
    other.bind(data.provide_data, data.provide_label, shared_module=owner)
    step(other, data.next())
    assert owner.get_params()[0]["fc2_bias"].asnumpy().any()
    stranger = mx.mod.Module(
        S.FullyConnected(S.var("data"), num_hidden=1, name="new"), label_names=[]
    )
    with pytest.raises(mx.MXNetError, match="new_weight"):
        stranger.bind(data.provide_data, shared_module=owner)


def test_output_shapes_are_those_of_the_outputs(h):
    module = mx.mod.Module(S.var("data").reshape((-1, 1)), label_names=None, context=h.TWO)
    module.bind([("data", (3, 2))], inputs_need_grad=True)
    module.init_params()
    module.forward(mx.io.DataBatch([mx.nd.ones((3, 2))]))
    module.backward(mx.nd.arange(6).reshape(6, 1))
    assert module.output_shapes[0][1] == module.get_outputs()[0].shape == (6, 1)
    assert module.get_input_grads()[0].asnumpy().tolist() == [[0, 1], [2, 3], [4, 5]]


def test_a_bucket_that_lacks_parameters_keeps_each_ones_own_state(h):
    def generate(key):
        terms = [S.var(f"{name}_weight", shape=(1,)) * size for name, size in [("a", 1), ("b", 10)]]
        return S.MakeLoss(S.add_n(*terms[-key:], S.var("data"))), ["data"], None

    module, shapes = mx.mod.BucketingModule(generate, 2), [("data", (1,))]
    module.bind(shapes)
    module.init_params(mx.init.Zero())
    module.init_optimizer(optimizer_params={"learning_rate": 1, "momentum": 0.5})
    for key in (2, 1):
        step(module, mx.io.DataBatch([mx.nd.ones(1)], bucket_key=key, provide_data=shapes))
    assert h.values(module.get_params()[0]) == {"a_weight": -1, "b_weight": -25}
    assert module._curr_module is module._buckets[1]
    with pytest.raises(mx.MXNetError, match="needs a forward pass"):
        module._buckets[2].backward()  # Its activations were freed.


def test_a_bucketing_module_can_be_bound_again(h):
    module, data = mx.mod.BucketingModule(h.sentence_model, 5), h.Sentences()
    module.fit(data, num_epoch=1, initializer=h.Seeded())
    expected = module.predict(data).asnumpy()
    module.bind(data.provide_data, data.provide_label, for_training=False, force_rebind=True)
    assert_same(module.predict(data).asnumpy(), expected)


def test_a_chain_refuses_parameters_of_one_name():
    chain = mx.mod.SequentialModule()
    for _ in range(2):
        chain.add(
            mx.mod.Module(
                S.FullyConnected(S.var("data"), num_hidden=2, name="fc"), label_names=None
            ),
            auto_wiring=True,
        )
    chain.bind([("data", (1, 2))])
    with pytest.raises(AssertionError, match="fc_bias"):
        chain.init_params()


def test_a_damaged_file_of_states_is_named(h, tmp_path):
    (tmp_path / "cut.states").write_bytes(pickle.dumps({0: None})[:-3])
    with pytest.raises(mx.MXNetError, match=r"cut\.states"):
        ready(h).load_optimizer_states(tmp_path / "cut.states")


@pytest.mark.filterwarnings("ignore:.*FeedForward")
def test_a_feed_forward_model_of_buckets_learns_and_pickles(h):
    def generate(length):
        return h.sentence_model(length)[0]

    data = h.Sentences((5, 3, 5))
    model = mx.model.FeedForward.create(
        generate, data, num_epoch=30, initializer=h.Seeded(), learning_rate=1
    )
    module = mx.mod.BucketingModule(h.sentence_model, 5)
    module.bind(data.provide_data, data.provide_label)
    module.set_params(model.arg_params, model.aux_params)
    assert dict(module.score(data, "acc"))["accuracy"] > 0.7
    model.sym_gen, model.initializer, rows = None, None, np.ones((2, 5))
    expected = model.predict(rows)
    assert_same(pickle.loads(pickle.dumps(model)).predict(rows), expected)


def test_a_model_split_by_group2ctxs(reference):
    agree(
        reference,
        """
        with mx.AttrScope(ctx_group="front"):
            net = S.FullyConnected(S.var("data"), num_hidden=5, name="fc1")
        with mx.AttrScope(ctx_group="back"):
            net = S.SoftmaxOutput(S.FullyConnected(net, num_hidden=3, name="fc2"), name="softmax")
        module = mx.mod.Module(net, context=TWO, group2ctxs={"front": TWO, "back": mx.cpu(2)})
        module.fit(examples(), num_epoch=2, initializer=Seeded())
        places = [[str(a.context) for a in each] for each in module._exec_group.param_arrays]
        result = values([module.get_params(), module.predict(examples(6, 6))]), places
        """,
    )


@pytest.mark.parametrize("monitor_all", [False, True])
def test_a_monitor_reports_what_mxnets_does(reference, monitor_all):
    agree(
        reference,
        """
        net = S.FullyConnected(S.var("data"), num_hidden=2, name="fc")
        net = S.Activation(net, act_type="tanh", name="act")
        module = mx.mod.Module(net, label_names=None)
        module.bind([("data", (3, 4))])  # For inference MXNet reports its fused operators.
        module.init_params(Seeded())
        # MXNet calls the input of an activation act_input0, and we call it act_data.
        monitor = mx.mon.Monitor(2, pattern="fc|act_out", sort=True, monitor_all=monitor_all)
        module.install_monitor(monitor)
        result = []
        for _ in range(3):
            monitor.tic()
            module.forward(mx.io.DataBatch([uniform(3, 4)]))
            module.get_outputs()[0].wait_to_read()
            result.append([(step, name, float(text)) for step, name, text in monitor.toc()])
        """,
        monitor_all=monitor_all,
    )


def test_a_monitor_follows_new_shapes_and_logs(h):
    module = mx.mod.Module(h.classifier())
    monitor = mx.mon.Monitor(1, lambda a: [mx.nd.array(a.shape), mx.nd.ones(1)], "fc1_output")
    module.fit(h.examples(), num_epoch=1, monitor=monitor)
    with h.Log() as lines:
        monitor.tic()
        module.predict(np.ones((2, 4)))
        monitor.toc_print()
    assert lines == [f"Batch:       4 {'fc1_output':30} [2. 6.]\t1.0\t"]
    assert len(monitor.exes) == 1
