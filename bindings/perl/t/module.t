use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

package Recorder {
    sub new ($class)                     { return bless [], $class }
    sub info ($self, $format, @values)   { return push @$self, sprintf $format, @values }
    sub warning ($self, $format, @values) { return $self->info("warning: $format", @values) }
}

my $folder = tempdir(CLEANUP => 1);
mx->random->seed(1);
my $points = nd->random->normal(shape => [50, 2]);
my $labels = $points->sum(axis => 1) > 0;

sub batches (@args) { return mx->io->NDArrayIter($points, $labels, batch_size => 10, @args) }

sub classifier (@args) {
    my $net = sym->var('data')->FullyConnected(num_hidden => 2, name => 'fc');
    return mx->mod->Module($net->SoftmaxOutput(name => 'softmax'), logger => Recorder->new, @args);
}

sub weights () { return { fc_weight => nd->array([[1, 2], [3, 4]]) / 10, fc_bias => nd->zeros(2) } }

sub trained ($module, @args) {
    $module->fit(batches, { num_epoch => 2, arg_params => weights,
        optimizer_params => { learning_rate => 0.5, momentum => 0.9 }, @args });
    return $module;
}

sub params_of ($module) { return [($module->get_params)[0]->@{qw(fc_weight fc_bias)}] }

# y = x w + b, fitted by least squares.
my $regression = sym->var('data')->FullyConnected(num_hidden => 1, name => 'fc')
    ->LinearRegressionOutput(name => 'y');

sub line (%args) {
    my $module = mx->mod->Module($regression, label_names => ['y_label'],
        delete %args{qw(context fixed_param_names)});
    $module->bind([['data', [2, 1]]], [mx->io->DataDesc('y_label', [2])], %args);
    $module->set_params({ fc_weight => [[2]], fc_bias => [0] });
    $module->init_optimizer(optimizer_params => { learning_rate => 0.1 });
    return $module;
}

my $batch = mx->io->DataBatch(data => [nd->array([[1], [2]])], label => [nd->array([1, 1])]);

for my $contexts ([mx->cpu], [mx->cpu(0), mx->cpu(1)]) {
    subtest "one step by hand, on @$contexts" => sub {
        my $module = line(context => $contexts, inputs_need_grad => 1);
        $module->forward($batch);
        is_array $module->get_outputs, [[[2], [4]]];
        is scalar $module->get_outputs(merge_multi_context => 0)->[0]->@*, scalar @$contexts;
        $module->backward;
        is_array $module->get_input_grads, [[[2], [6]]];
        $module->update;    # The errors are 1 and 3, so the mean gradients are 3.5 and 2.
        is_close params_of($module), [[[1.65]], [-0.2]];
        $module->forward($batch, is_train => 0);
        is_close $module->get_outputs, [[[1.45], [3.1]]];
    };

    subtest "gradients that add up, and a fixed parameter, on @$contexts" => sub {
        my $module =
            line(context => $contexts, grad_req => 'add', fixed_param_names => ['fc_bias']);
        $module->forward_backward($batch);
        $module->update for 1, 2;
        is_close params_of($module), [[[1.3]], [0]];
    };
}

subtest 'the gradients of outputs that are not losses' => sub {
    my $module = mx->mod->Module(sym->var('data') * 3, label_names => undef,
        context => [mx->cpu(0), mx->cpu(1)]);
    $module->bind(data_shapes => [['data', [2, 1]]], inputs_need_grad => 1);
    $module->init_params;
    $module->forward($batch);
    $module->backward([nd->array([[1], [10]])]);
    is_array $module->get_input_grads, [[[3], [30]]];
    is_deeply $module->output_shapes->[0][1], [2, 1];
};

subtest 'fit learns, and reports' => sub {
    my $module = classifier;
    my @calls;
    trained($module, eval_data => batches,
        batch_end_callback => [
            mx->callback->Speedometer(10, 2, logger => $module->logger),
            mx->callback->log_train_metric(5, logger => $module->logger),
            sub ($param) { push @calls, $param->epoch . '.' . $param->nbatch },
        ],
        epoch_end_callback => sub ($epoch, $, $args, $) { push @calls, join ',', sort keys %$args },
        eval_end_callback  => sub ($param) { push @calls, 'eval ' . $param->nbatch });
    is "@calls", join ' ', map { "$_.0 $_.1 $_.2 $_.3 $_.4 fc_bias,fc_weight eval 5" } 0, 1;
    is_deeply [map { s/[0-9]+\.[0-9]+/X/gr } $module->logger->@[6 .. 11]], [
        'Iter[1] Batch[0] Train-accuracy=X',
        (map { "Epoch[1] Batch [$_]\tSpeed: X samples/sec\taccuracy=X" } '0-2', '2-4'),
        map { "Epoch[1] $_=X" } 'Train-accuracy', 'Time cost', 'Validation-accuracy',
    ];
    cmp_ok $module->score(batches, 'acc')->{accuracy}, '>=', 0.9;
};

subtest 'fit takes what it can of a pretrained model' => sub {
    my $module = trained(classifier(fixed_param_names => ['fc_weight']),
        arg_params => { fc_weight => nd->eye(2), old_head => nd->ones(1) }, allow_missing => 1);
    is_array params_of($module)->[0], [[1, 0], [0, 1]];
};

subtest 'uneven shares on several contexts train as one does' => sub {
    my $shared = classifier(context => [map { mx->cpu($_) } 1 .. 3], work_load_list => [1, 3, 2]);
    is_close params_of(trained($shared, kvstore => mx->kv->create)), params_of(trained(classifier));
    is_deeply [map { $_->len } $shared->get_outputs(0)->[0]->@*], [2, 5, 3];
};

subtest 'predict drops the padding, and takes any batch size' => sub {
    my $module   = trained(classifier);
    my $expected = $points->FullyConnected(params_of($module)->@*, 2)->softmax;
    is_close $module->predict(batches(last_batch_handle => 'pad')), $expected;
    is_close $module->predict(mx->io->NDArrayIter($points, batch_size => 16)), $expected;
    is_close $module->predict($points), $expected;
    is_close $module->predict(batches, num_batch => 1, merge_batches => 0),
        [[$expected->slice([0, 9])]];
    cmp_ok $module->score(batches, 'acc')->{accuracy}, '>=', 0.9, 'and then labels again';
};

subtest 'a checkpoint resumes where it stopped' => sub {
    my $whole = classifier;
    trained($whole, epoch_end_callback => [
        mx->callback->module_checkpoint($whole, "$folder/m", save_optimizer_states => 1),
        mx->callback->do_checkpoint("$folder/every", period => 2),
    ]);
    my $resumed =
        mx->mod->load("$folder/m", 1, load_optimizer_states => 1, logger => Recorder->new);
    $resumed->fit(batches, begin_epoch => 1, num_epoch => 2,
        optimizer_params => { learning_rate => 0.5, momentum => 0.9 });
    is_array params_of($resumed), params_of($whole);
    is_deeply [map { s{.*/}{}r } glob "'$folder'/every*"],
        [qw(every-0002.params every-symbol.json)];

    my $model = mx->model->Predictor("$folder/every-symbol.json", "$folder/every-0002.params");
    is_deeply [$model->input_names, $model->output_names], [['data'], ['softmax_output']];
    is_close $model->predict(data => $points), [$whole->predict($points)];
    fails_like sub { $model->predict(date => $points) }, qr/date/;
    nd->save("$folder/every-0003.params", weights);
    fails_like sub { mx->mod->load("$folder/every", 3) }, qr/lacks 'arg:' or 'aux:'/;
};

subtest 'initializers, and auxiliary states on two contexts' => sub {
    my $net = sym->var('data')->BatchNorm(gamma => sym->var('g', init => mx->init->Constant(5)),
        momentum => 0, name => 'bn');
    my $module = mx->mod->Module($net, label_names => [], context => [mx->cpu(0), mx->cpu(1)]);
    $module->bind([['data', [2, 1]]]);
    $module->init_params(arg_params => { bn_beta => [7] }, allow_missing => 1);
    $module->forward($batch);
    my ($args, $states) = $module->get_params;
    is_array [$args->{bn_beta}, $states->{bn_moving_mean}], [[7], [1.5]];
    $module->save_params("$folder/bn.params");
    $module->init_params(force_init => 1);
    is_array +($module->get_params)[0]{g}, [5];
    $module->load_params("$folder/bn.params");
    is_array +($module->get_params)[0]{bn_beta}, [7];
};

subtest mistakes => sub {
    my $module = classifier;
    fails_like sub { classifier(data_names => ['image']) },  qr/data_names has 'image'/;
    fails_like sub { classifier(work_load_list => [1, 1]) }, qr/work_load_list/;
    fails_like sub { $module->forward($batch) },             qr/call bind first/;
    fails_like sub { $module->fit(batches) },                qr/num_epoch is missing/;
    fails_like sub { $module->fit($points, num_epoch => 1) }, qr/expected an iterator/;
    fails_like sub { $module->bind([['image', [1, 2]]]) },   qr/describes \(image\)/;
    $module->bind(batches->provide_data, batches->provide_label);
    fails_like sub { $module->forward($batch) }, qr/call init_params/;
    $module->set_params(weights);
    fails_like sub { $module->update }, qr/call init_optimizer/;
    fails_like sub { $module->set_params({ fc_bias => [1, 1] }) }, qr/lacks fc_weight/;
    fails_like sub { $module->set_params({ weights->%*, other => 1 }) }, qr/has no other/;
    fails_like sub { $module->set_params({ fc_bias => [1, 1], fc_weight => [1] }) },
        qr/fc_weight has shape \[1\]/;
    fails_like sub { $module->forward($batch) }, qr/fc_weight/;
    is_array params_of($module), [weights->@{qw(fc_weight fc_bias)}], 'and nothing has changed';
    fails_like sub { line(context => [map { mx->cpu($_) } 0 .. 2]) }, qr/leaves a device empty/;
    local $SIG{__WARN__} = sub ($text) { die $text };
    eval { mx->mod->Module($regression) };
    like $@, qr/label_names has 'softmax_label', .* is 'y_label' meant/;
};

subtest 'errors name what was wrong' => sub {
    fails_like sub { mx->mod->Module },     qr/\AModule: symbol is missing/;
    fails_like sub { mx->io->NDArrayIter }, qr/\ANDArrayIter: data is missing/;
    my @place = ("$folder/refused", 0);
    fails_like sub { mx->model->save_checkpoint(@place, 'net', {}) }, qr/the symbol is 'net'/;
    fails_like sub { mx->model->save_checkpoint(@place, undef, [$points]) },
        qr/arg_params is \[an object of AI::MXNet::NDArray\]/;
    ok !-e "$folder/refused-0000.params";
};

done_testing;
