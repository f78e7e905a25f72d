"""The same programs give the same weights, outputs, files and logs here and in MXNet."""

import pytest
from module_programs import agree, with_common

from side_by_side import assert_same, program, run_here

MOMENTUM = "optimizer_params={'learning_rate': 0.1, 'momentum': 0.9, 'wd': 0.01}"


@pytest.mark.parametrize(
    ("module", "fit"),
    [
        ("", MOMENTUM),
        ("", "optimizer='adam'"),
        ("", "optimizer=mx.optimizer.SGD(wd=0.1, rescale_grad=1 / 8)"),
        ("", f"{MOMENTUM}, kvstore=mx.kv.create('local')"),
        ("fixed_param_names=['fc1_weight']", MOMENTUM),
        ("context=TWO", MOMENTUM),
        ("context=TWO", "optimizer='adam', kvstore='device'"),
        ("context=TWO", f"{MOMENTUM}, kvstore=None"),
        ("context=TWO, work_load_list=[3, 5], fixed_param_names=['fc2_bias']", MOMENTUM),
    ],
)
def test_fit(reference, module, fit):
    agree(
        reference,
        f"""
        module, held_out = mx.mod.Module(classifier(), {module}), examples(10)
        module.fit(examples(shuffle=True), num_epoch=3, initializer=Seeded(), {fit})
        result = [
            values(module.get_params()),
            module.score(held_out, ["acc", "ce"]),
            values(module.predict(held_out)),
            values(module.predict(held_out, merge_batches=False)),
            values(module.predict(held_out, num_batch=1, always_output_list=True)),
            [(values(out), n, batch.pad) for out, n, batch in module.iter_predict(held_out)],
            module.output_shapes, repr(module.data_shapes), repr(module.label_shapes),
        ]
        """,
    )


def test_fit_that_sums_on_the_store_and_updates_on_the_devices(reference):
    agree(
        reference,
        f"""
        import os
        from unittest import mock
        module = mx.mod.Module(classifier(), context=TWO)
        with mock.patch.dict(os.environ, MXNET_UPDATE_ON_KVSTORE="0"):
            module.fit(examples(), num_epoch=2, initializer=Seeded(), {MOMENTUM})
        result = values(module.get_params()), sorted(module._updater.states)
        """,
    )


def test_logs_and_callbacks(reference, tmp_path):
    agree(
        reference,
        """
        module, calls = mx.mod.Module(classifier()), []
        note = lambda tag: lambda p: calls.append((tag, p[:2], p.locals["self"] is module))
        with Log() as lines:
            module.fit(
                examples(40), examples(16), ["acc", "ce"], begin_epoch=1, num_epoch=4,
                initializer=Seeded(), validation_metric="ce",
                batch_end_callback=[
                    note("batch"), mx.callback.ProgressBar(5, 12),
                    mx.callback.log_train_metric(3, True),
                    mx.callback.Speedometer(8, 2), mx.callback.Speedometer(8, 3, auto_reset=False),
                ],
                epoch_end_callback=[
                    mx.callback.do_checkpoint(prefix, 2),
                    mx.callback.module_checkpoint(module, prefix, 3, save_optimizer_states=True),
                ],
                eval_batch_end_callback=note("eval batch"),
                eval_end_callback=[note("eval"), mx.callback.LogValidationMetricsCallback()],
            )
        result = lines, calls
        """,
        prefix=str(tmp_path / "net"),
    )


@pytest.mark.parametrize("context", ["mx.cpu()", "TWO"])
def test_bucketing(reference, context):
    agree(
        reference,
        f"""
        module, data = mx.mod.BucketingModule(sentence_model, 5, context={context}), Sentences()
        names = module.data_names, module.output_names
        module.fit(data, num_epoch=2, initializer=Seeded(), {MOMENTUM})
        result = names, values([module.get_params(), module.predict(data)]), list(module._buckets)
        """,
    )


def across(reference, write, read, **values):
    """Checks that `read` finds the same whichever side ran `write`, and whichever reads."""
    sides = [
        lambda source: reference(program(with_common(source)), **values),
        lambda source: run_here(with_common(source), **values),
    ]
    results = []
    for writer in sides:
        writer(write + "\nresult = None")
        results += [reader(read) for reader in sides]
    for result in results[1:]:
        assert_same(result, results[0], 1e-4)


@pytest.mark.filterwarnings("ignore:the parameters keep")
@pytest.mark.parametrize(
    ("context", "store"), [("mx.cpu()", "local"), ("TWO", "local"), ("TWO", None)]
)
def test_checkpoints_and_states_cross(reference, tmp_path, context, store):
    fit = f"module.fit(examples(), num_epoch=2, initializer=Seeded(), kvstore=store, {MOMENTUM})"
    write = f"module = mx.mod.Module(classifier(), context={context})\n{fit}\n"
    write += "module.save_checkpoint(prefix, 2, save_optimizer_states=True)"
    read = f"module = mx.mod.Module.load(prefix, 2, True, context={context})\n{fit}\n"
    read += "result = values(module.get_params())"
    across(reference, write, read, prefix=str(tmp_path / "net"), store=store)


def test_bucketing_checkpoints_cross(reference, tmp_path):
    write = """
module = mx.mod.BucketingModule(lambda n: sentence_model(n, "fc"), 5)
module.fit(Sentences(), num_epoch=1, initializer=Seeded())
module.save_checkpoint(prefix, 1)
"""
    read = """
module = mx.mod.BucketingModule.load(prefix, 1, lambda n: sentence_model(n, "fc"), 5)
data = Sentences((2, 4, 5))
keys = list(module._buckets)
module.bind(data.provide_data, data.provide_label, for_training=False)
result = keys, values(module.predict(data))
"""
    across(reference, write, read, prefix=str(tmp_path / "net"))


@pytest.mark.parametrize("context", ["mx.cpu()", "TWO"])
@pytest.mark.parametrize("grad_req", ["write", "add", {"fc_bias": "null"}])
def test_steps_by_hand_with_states_input_gradients_and_new_shapes(reference, context, grad_req):
    agree(
        reference,
        f"""
        hidden = S.FullyConnected(S.var("x"), num_hidden=3, name="fc")
        net = S.Group([S.tanh(S.broadcast_add(hidden, S.var("y"))), hidden * 2])
        module = mx.mod.Module(net, ["x", "y"], None, context={context})
        module.bind([("x", (4, 2)), ("y", (4, 1))], inputs_need_grad=True, grad_req=grad_req)
        module.init_params(Seeded())
        module.init_optimizer()
        result = []
        for size in (4, 4) if grad_req == "add" else (4, 7, 2, 4):
            module.forward(mx.io.DataBatch([uniform(size, 2), uniform(size, 1)]))
            module.backward([uniform(size, 3), uniform(size, 3)])
            module.update()
            result.append(values([
                module.get_outputs(), module.get_outputs(False), module.get_params(),
                module.get_input_grads(), module.get_input_grads(False),
            ]))

        net = S.FullyConnected(S.var("data"), num_hidden=3, name="fc") + S.var("state")
        module = mx.mod.Module(net, label_names=None, context={context}, state_names=["state"])
        module.bind([("data", (4, 2))], for_training=False)
        module.init_params(Seeded())
        module.set_states(value=1)
        for _ in range(2):
            module.forward(mx.io.DataBatch([uniform(4, 2)]))
            module.set_states(module.get_outputs(False))
            result.append(values(module.get_states(False)))
        """,
        grad_req=grad_req,
    )


def test_time_major_and_split_batches(reference):
    agree(
        reference,
        """
        with mx.AttrScope(__layout__="TN"):
            net = S.broadcast_mul(S.var("data"), S.var("scale_weight", shape=(3, 1)))
        module = mx.mod.Module(net, label_names=None, context=TWO)
        module.bind([mx.io.DataDesc("data", (3, 4), layout="TN")])
        module.init_params(Seeded())
        module.forward(mx.io.DataBatch([uniform(3, 4)]))
        module.backward([uniform(3, 4)])
        result = values([module.get_outputs(), module._exec_group.grad_arrays])

        module = mx.mod.Module(classifier(), context=TWO)
        data, loss = examples(), mx.metric.create("ce")
        module.bind(data.provide_data, data.provide_label)
        module.init_params(Seeded())
        parts = list(examples(8, 4))
        module.forward(parts, is_train=False)
        module.update_metric(loss, [part.label for part in parts], pre_sliced=True)
        result += [values(module.get_outputs()), loss.get()]
        """,
    )


def test_a_shared_module_sees_the_training(reference):
    agree(
        reference,
        f"""
        trainer, scorer = mx.mod.Module(classifier()), mx.mod.Module(classifier())
        small = examples(4, 2)
        trainer.fit(examples(), num_epoch=1, initializer=Seeded(), {MOMENTUM})
        scorer.bind(small.provide_data, small.provide_label, shared_module=trainer)
        scorer.forward_backward(small.next())
        scorer.update()
        nd.waitall()
        result = values([scorer.get_params(), trainer.predict(examples()), scorer.predict(small)])
        """,
    )


def test_a_chain_with_a_loss_in_python(reference):
    agree(
        reference,
        f"""
        def gradient(scores, labels):
            return (nd.softmax(scores) - nd.one_hot(labels, 3)).asnumpy()
        first = S.tanh(S.FullyConnected(S.var("data"), num_hidden=5, name="fc1"))
        second = S.FullyConnected(S.var("hidden"), num_hidden=3, name="fc2")
        chain = mx.mod.SequentialModule().add(mx.mod.Module(first, label_names=None, context=TWO))
        chain.add(mx.mod.Module(second, ["hidden"], None), auto_wiring=True)
        chain.add(mx.mod.PythonLossModule(grad_func=gradient), take_labels=True, auto_wiring=True)
        chain.fit(examples(), num_epoch=2, initializer=Seeded(), {MOMENTUM})
        result = values(chain.get_params()), chain.score(examples(), "acc"), chain.output_shapes
        """,
    )


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("classifier()", "X, y, (X, y)"),
        ("classifier(), TWO, epoch_size=2", "examples(), None, examples()"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*FeedForward")
def test_feed_forward(reference, tmp_path, model, data):
    agree(
        reference,
        f"""
        X, y, calls = random.rand(22, 4), random.randint(0, 3, 22), []
        model = mx.model.FeedForward(
            {model}, num_epoch=3, initializer=Seeded(), numpy_batch_size=8, momentum=0.9)
        with Log() as lines:
            model.fit({data}, batch_end_callback=lambda p: calls.append((p[:2], nd.waitall())))
        model.save(prefix)
        loaded = mx.model.FeedForward.load(prefix, 3)
        result = [
            lines, calls, values([model.arg_params, model.aux_params]), loaded.begin_epoch,
            loaded.predict(X), loaded.predict(examples(), return_data=True),
            model.score(examples()),
        ]
        """,
        prefix=str(tmp_path / "net"),
    )


def test_a_loop_on_the_executor_manager(reference):
    agree(
        reference,
        """
        net, data, loss = sentence_model(5)[0], Sentences([5] * 4), mx.metric.create("ce")
        data.batches[2].bucket_key = 4  # MXNet's manager cannot bind a bucket of another shape.
        names = [name for name in net.list_arguments() if name not in ("data", "softmax_label")]
        def generate(length):
            with mx.name.NameManager():
                return sentence_model(length)[0]
        manager = mx.executor_manager.DataParallelExecutorManager(
            net, TWO, data, net.list_arguments(), names, [], sym_gen=generate)
        params = {name: uniform(*each[0].shape) for name, each in zip(names, manager.param_arrays)}
        manager.set_params(params, {})
        updater = mx.optimizer.get_updater(mx.optimizer.SGD(momentum=0.9))
        for batch in data:
            manager.load_data_batch(batch)
            manager.forward(is_train=True)
            manager.backward()
            manager.update_metric(loss, batch.label)
            mx.model._update_params(manager.param_arrays, manager.grad_arrays, updater, 2)
        manager.copy_to(params, {})
        split = mx.executor_manager._split_input_slice
        result = values(params), loss.get(), [split(n, [1, 2, 1]) for n in range(5, 30)]
        """,
    )
