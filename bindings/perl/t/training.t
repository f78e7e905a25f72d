use v5.36;
use experimental qw(for_list);

# Initializers, schedules, optimizers and metrics, against worked values.

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp;
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

sub filled ($init, $name, $shape = [2], %attrs) {
    my $array = nd->full($shape, 9);
    $init->call(mx->init->InitDesc(name => $name, attrs => \%attrs), $array);
    return $array;
}

subtest 'the name or the attribute chooses the values' => sub {
    my $init = mx->init->Constant(5);
    for my ($name, $value) (
        a_weight => 5, a_bias => 0, a_gamma => 1, a_beta => 0,
        a_moving_mean => 0, a_moving_var => 1,
    ) {
        is_array filled($init, $name), [$value, $value], $name;
    }
    my $attrs = sym->var('v', init => mx->init->Constant(3))->list_attr;
    is $attrs->{__init__}, '["constant", {"value": 3}]', "Python's JSON";
    is_array filled($init, 'v',      [1], %$attrs),            [3], 'a variable has its own';
    is_array filled($init, 'a_bias', [1], __init__ => 'ones'), [1], 'by name';
    fails_like sub { filled($init, 'other') }, qr/cannot tell how to initialize 'other'/;
};

subtest 'Orthogonal' => sub {
    for my $shape ([3, 5], [5, 3], [2, 2, 3]) {
        my $matrix = filled(mx->init->Orthogonal(scale => 2), 'weight', $shape)->flatten;
        $matrix = $matrix->T if $matrix->len > $matrix->shape->[1];
        is_close nd->dot($matrix, $matrix->T), 4 * nd->eye($matrix->len), "shape @$shape";
    }
    mx->random->seed(1);
    my $positive = grep { filled(mx->init->Orthogonal, 'weight', [2, 2])->at(0, 0) > 0 } 1 .. 40;
    ok $positive > 8 && $positive < 32, 'it favours no sign';
};

subtest 'Mixed and Load' => sub {
    my $mixed = mx->init->Mixed(['b', qr/.*weight/], ['ones', mx->init->Constant(2)]);
    is_array [map { filled($mixed, $_, [1]) } qw(b_weight ab_weight)], [[1], [2]];
    fails_like sub { filled($mixed, 'a_bias') }, qr/no pattern matches 'a_bias'/;

    my $file = File::Temp->new;
    nd->save("$file", { 'arg:a_bias' => nd->array([3, 4]) });
    my $load = mx->init->Load("$file", default_init => 'ones');
    is_array filled($load, 'a_bias', [2], __init__ => 'zeros'), [3, 4], 'saved';
    is_array filled($load, 'a_weight'),                         [1, 1], 'the default';
    fails_like sub { filled($load, 'a_bias', [3]) }, qr/has the shape \[3\] but was saved as \[2\]/;
    fails_like sub { filled(mx->init->Load({}), 'a') }, qr/'a' is not among the loaded arrays/;
};

package Halving {
    use parent -norequire, 'AI::MXNet::Optimizer';

    sub signature ($)                 { return (share => 0.5) }
    sub create_state ($, $, $weight) { return $weight->zeros_like }

    sub update ($self, $index, $weight, $grad, $total) {
        my ($rate) = $self->begin_step($index);
        $total  += $self->clipped($grad);
        $weight -= $rate * $self->{share} * $total;
    }
}

sub stepped ($updater, $count, $weight = nd->ones([1]), $index = 0) {
    $updater->call($index, $weight->ones_like, $weight) for 1 .. $count;
    return $weight;
}

sub updater (@args) { return mx->opt->get_updater(mx->opt->create(@args)) }

subtest 'steps' => sub {
    is_close stepped(updater(sgd => learning_rate => 0.1, momentum => 0.5), 2), [0.75], 'momentum';
    is_close stepped(updater('ADAM'), 3), [0.997], 'Adam moves by its rate';

    mx->opt->register('Halving');
    is_close stepped(updater(halving => learning_rate => 1, clip_gradient => 0.5), 2), [0.25],
        'a subclass';

    my $schedule = mx->lr_scheduler->FactorScheduler(1, factor => 0.5, base_lr => 1);
    my $updater  = updater(sgd => lr_scheduler => $schedule);
    is_close stepped($updater, 3), [-0.75], 'a schedule';
    fails_like sub { $updater->optimizer->set_learning_rate(1) }, qr/lr_scheduler sets it/;
    like warnings_of(sub { updater(sgd => lr_scheduler => $schedule, learning_rate => 2) }),
        qr/replaces its scheduler's base_lr/;
    is $schedule->(0), 2;

    my $net = sym->var('a_weight', lr_mult => 2) + sym->var('b_bias', wd_mult => 3) + sym->var('c');
    $updater = updater(sgd => learning_rate => 0.1, wd => 1, sym => $net,
        param_idx2name => { 0 => 'a_weight', 1 => 'b_bias', 2 => 'c' });
    is_close [map { stepped($updater, 1, nd->ones([1]), $_) } 0 .. 2], [[0.6], [0.6], [0.9]],
        "the symbol's multipliers";
};

subtest 'a sparse gradient is lazy on request' => sub {
    my $grad = nd->array([[0], [1]])->tostype('row_sparse');
    for my ($is_lazy, $untouched) (1 => 1, 0 => 0.9) {
        updater(sgd => learning_rate => 0.1, wd => 1, lazy_update => $is_lazy)
            ->call(0, $grad, my $weight = nd->ones([2, 1]));
        is_close $weight, [[$untouched], [0.8]];
    }
};

subtest 'float16 weights' => sub {
    my @settings = (sgd => learning_rate => 2**-13);
    my ($first, $second) = map { updater(@settings, multi_precision => 1) } 1, 2;
    my $weight = stepped($first, 2, nd->ones([1], dtype => 'float16'));
    $second->set_states($first->get_states);
    is_array stepped($second, 2, $weight), [1 - 2**-11], 'small steps add up, across a save';
    like warnings_of(sub { stepped(updater(@settings), 1, $weight) }), qr/multi_precision/;
};

subtest 'states that do not fit change nothing' => sub {
    my $updater = updater(sgd => learning_rate => 0.1, momentum => 0.5);
    my $weight  = stepped($updater, 1);
    my $states  = $updater->get_states;
    fails_like sub { $updater->set_states(substr $states, 0, -3) }, qr/not optimizer states/;
    fails_like sub { $updater->set_states(updater('adam')->get_states) }, qr/of Adam, not of SGD/;
    is_close stepped($updater, 1, $weight->as_in_context(mx->cpu(1))), [0.75], 'and they can move';

    $updater->set_states($states);
    is $updater->get_states, $states, 'loaded states can be saved again';
    fails_like sub { stepped($updater, 1, nd->ones([2])) }, qr/shapes \[1\], but .* needs \[2\]/;
    ($updater = updater('sgd'))->set_states($states);
    fails_like sub { stepped($updater, 1) }, qr/needs none/;
};

subtest 'metrics' => sub {
    my ($labels, $scores) = (nd->array([0, 1, 1]), nd->array([[0.3, 0.7], [0, 1], [0.4, 0.6]]));
    my $metric = mx->metric->create(['acc', 'f1', sub ($label, $pred) { $label->sum, 4 }]);
    my $empty  = ($metric->get)[1][0];
    ok $empty != $empty, 'NaN before any batch';
    $metric->update($labels, $scores);
    is_deeply $metric->get_name_value, { accuracy => 2 / 3, f1 => 0.8, custom => 0.5 };
    $metric->reset_local;
    $metric->update_dict({ label => 1 - $labels }, { output => $scores });
    is_deeply [map { $_->{accuracy} } $metric->get_name_value, $metric->get_global_name_value],
        [1 / 3, 1 / 2];
    $metric->reset;
    $metric->update([$labels], [$scores]);
    is $metric->get_global_name_value->{accuracy}, 2 / 3, 'reset';

    my $picky = mx->metric->Accuracy(output_names => ['b'], name => 'picky');
    $picky->update_dict({ label => $labels }, { a => $scores, b => $labels });
    is_deeply [$picky->get], [picky => 1];

    my $lenient = mx->metric->CustomMetric(sub ($, $pred) { $pred->max }, allow_extra_outputs => 1);
    $lenient->update([$labels], [$scores, 5 * $scores]);
    is_deeply [$lenient->get], [custom => 1];

    my ($acc, $ce, $f1, $mse) = map { mx->metric->create($_) } qw(acc ce f1 mse);
    fails_like sub { $acc->update([$labels], []) },              qr/1 labels for 0 predictions/;
    fails_like sub { $acc->update(nd->ones([2]), $scores) },     qr/labels of shape \[2\] for/;
    fails_like sub { $mse->update(nd->ones([2]), $scores) },     qr/labels of shape \[2\] for/;
    fails_like sub { $acc->update([1], $scores) },               qr/a label is 1/;
    fails_like sub { $ce->update(2 * $labels, $scores) },        qr/the label 2 for 2 classes/;
    fails_like sub { $f1->update(nd->arange(3), $scores) },      qr/is for two classes/;
    fails_like sub { $acc->update_dict({}, { a => 1, b => 2 }) }, qr/needs output_names/;
};

subtest 'bad arguments' => sub {
    for my ($code, $pattern) (
        sub { mx->init->Uniform(scle => 1) }            => qr/Uniform: there is no argument 'scle'/,
        sub { mx->init->Uniform(scale => 'big') }       => qr/scale is 'big'; expected a number/,
        sub { mx->init->Xavier(factor_type => 'all') }  => qr/expected one of avg, in, out/,
        sub { mx->init->create('glorot') }              => qr/the initializer is 'glorot'/,
        sub { mx->init->create('["zero"') }             => qr/is not the JSON/,
        sub { filled(mx->init->Xavier, 'weight') }      => qr/two axes or more/,
        sub { mx->opt->create('sgd', beta1 => 1) }      => qr/SGD: there is no argument 'beta1'/,
        sub { mx->opt->create('sdg') }                  => qr/expected one of adadelta, /,
        sub { mx->opt->SGD(learning_rate => 'x') }      => qr/learning_rate is 'x'/,
        sub { mx->opt->SGD(lr_scheduler => 1) }         => qr/expected an AI::MXNet::LRScheduler/,
        sub { updater('sgd')->([0], [], []) }           => qr/1 indices, 0 gradients/,
        sub { mx->lr_scheduler->FactorScheduler(0) }    => qr/step is 0/,
        sub { mx->lr_scheduler->MultiFactorScheduler([2, 2]) } => qr/in rising order/,
        sub { mx->metric->TopKAccuracy(1) }             => qr/top_k is 1/,
        sub { mx->metric->F1(average => 'mean') }       => qr/expected one of macro, micro/,
    ) {
        fails_like $code, $pattern;
    }
};

done_testing;
