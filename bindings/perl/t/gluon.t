use v5.36;
use experimental qw(for_list);

# Parameters, blocks and the trainer.

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp;
use Scalar::Util qw(weaken);
use Test::More;
use TestArrays;

use AI::MXNet            qw(mx nd sym);
use AI::MXNet::Gluon     qw(gluon);
use AI::MXNet::Gluon::NN qw(nn);

my $folder = File::Temp->newdir;
my $x      = nd->array([[1, 2], [3, 4]]);
mx->random->seed(1);

package Gated {
    use parent -norequire, 'AI::MXNet::Gluon::HybridBlock';
    use AI::MXNet::Gluon::NN qw(nn);

    sub signature ($) { return (units => 1) }

    sub BUILD ($self) {
        $self->name_scope(sub { $self->body(nn->Dense($self->{units})) });
        $self->gate($self->params->get_constant('gate', [[2]]));
    }

    sub hybrid_forward ($self, $F, $x, $extra, %params) {
        $self->{calls}++;
        my $y = $F->broadcast_mul($self->body->($x), $params{gate});
        return $y, [$extra ? $extra->[0] + $extra->[1] : undef, -$y];
    }
}

sub chain (@makers) {
    my $net = nn->HybridSequential(prefix => 'net_');
    $net->name_scope(sub { $net->add($_->()) for @makers });
    return $net;
}

sub small_net () { return chain(sub { nn->Dense(3, 'tanh'), nn->BatchNorm, nn->Dense(1) }) }

sub values_of ($net) { return [map { $_->data->asarray } $net->collect_params->values->@*] }

sub backward ($net, @inputs) {
    return mx->autograd->backward(mx->autograd->record(sub { [map { $net->($_) } @inputs] }));
}

subtest 'a parameter' => sub {
    my $param = gluon->Parameter('w', shape => [2, 0], init => 'ones', allow_deferred_init => 1);
    fails_like sub { $param->data }, qr/'w' has no values; call initialize/;
    $param->initialize(ctx => [mx->cpu(0), mx->cpu(1)]);
    fails_like sub { $param->data },           qr/until the first call settles its shape/;
    fails_like sub { $param->shape([3, 1]) }, qr/shape \[2, 0\], so it cannot take \[3, 1\]/;
    $param->set_data([[1], [2]]);
    is_array $param->list_data, [([[1], [2]]) x 2];
    fails_like sub { $param->data(mx->cpu(2)) }, qr/is on cpu\(0\), cpu\(1\), not on cpu\(2\)/;

    $param->data(mx->cpu(1)) .= 3;
    $param->reset_ctx(mx->cpu(2));
    is_array $param->data, [[2], [2.5]], 'moving averages the copies';
    $param->grad_req('add');
    mx->autograd->record(sub { $param->data * 2 })->backward for 1, 2;
    $param->cast('float64');
    is_deeply [$param->grad->dtype, $param->grad->asarray], ['float64', [[4], [4]]];
    $param->zero_grad;
    is_array $param->grad, [[0], [0]];
    $param->grad_req('null');
    fails_like sub { $param->grad }, qr/has no gradient/;

    like warnings_of(sub { $param->initialize }), qr/keeps its values/;
    is_array $param->data, [[2], [2.5]];
    $param->initialize(force_reinit => 1);
    is_array $param->data, [[1], [1]];
};

subtest 'names and sharing' => sub {
    my $net = small_net;
    is "@{ $net->collect_params('.*(weight|gamma)')->keys }",
        'net_dense0_weight net_batchnorm0_gamma net_dense1_weight';
    is "$net", <<~'TEXT' =~ s/\n\z//r;
        HybridSequential(
          (0): Dense(units => 3, activation => 'tanh'
            (act): Activation(activation => 'tanh')
          )
          (1): BatchNorm()
          (2): Dense(units => 1)
        )
        TEXT
    is_deeply [$net->len, map { $_->name } $net->at(-1), $net->[0]],
        [3, 'net_dense1', 'net_dense0'];

    my $first = nn->Dense(2);
    my $twins = chain(sub { $first, nn->Dense(2, params => $first->collect_params) });
    $twins->initialize('ones');
    is_array $twins->($x), [[6, 6], [14, 14]];
    $twins->save_parameters("$folder/twins", deduplicate => 1);
    is_deeply [sort keys nd->load("$folder/twins")->%*], [qw(1.bias 1.weight)];
    $twins->load_parameters("$folder/twins");
    fails_like sub { nn->Dense(3, params => $first->params) }, qr/cannot take \[3, 0\]/;
    fails_like sub { chain(sub { map { nn->Dense(1, prefix => 'a_') } 1, 2 })->collect_params },
        qr/two different parameters are named 'net_a_weight'/;
};

subtest "a network's initializer may choose by name" => sub {
    my $net = chain(sub { nn->Dense(1), nn->Dense(1) });
    $net->initialize(mx->init->Mixed(['.*0', '.*'], ['ones', mx->init->Constant(2)]));
    is_array $net->($x), [[6], [14]];
};

subtest 'a subclass with nested inputs and outputs' => sub {
    my $net = Gated->new;
    $net->initialize('ones');
    for my $is_hybrid (0, 1) {
        $net->hybridize($is_hybrid);
        is_array $net->($x, [$x, $x]), [[[6], [14]], [[[2, 4], [6, 8]], [[-6], [-14]]]];
    }
    my $calls = $net->{calls};
    $net->body->weight->set_data([[1, 0]]);
    is_array $net->($x->slice([0, 0]), [$x, $x])->[0], [[2]], 'new values and shapes';
    is $net->{calls}, $calls, 'the graph runs without hybrid_forward';
    fails_like sub { $net->($x, $x) }, qr/nested as \[1, \[1, 1\]\] but got \[1, 1\]/;
    fails_like sub { $net->bdy },      qr/Gated has no method, child or parameter 'bdy'/;
    fails_like sub { $net->body($x) }, qr/to call a child, write/;

    $net->{lost} = [nn->Dense(1)];
    fails_like sub { $net->collect_params }, qr/'lost' of gated0 holds a block that is not a child/;
    weaken(my $weight = $net->body->weight->data);
    undef $net;
    ok !defined $weight, 'nothing keeps a hybridized block alive';
};

subtest 'plain blocks' => sub {
    my $net = nn->Sequential;
    $net->add(nn->Lambda('square'), nn->Lambda(sub ($y) { $y->sum > 0 ? $y : -$y }),
        nn->HybridLambda(sub ($F, $y) { $F->sum($y, axis => 1) }));
    $net->hybridize;
    is_array $net->($x), [5, 25];
    fails_like sub { nn->HybridSequential->add($net) }, qr/its children must be too/;
    fails_like sub { $net->add($net) },                 qr/cannot contain itself/;
};

subtest 'recurrent states carry on' => sub {
    my $lstm  = gluon->rnn->LSTM(3, num_layers => 2);
    my $steps = nd->random->normal(shape => [4, 2, 5]);
    $lstm->initialize(mx->init->Normal(0.5));
    my $whole = $lstm->($steps);
    for my $is_hybrid (0, 1) {
        $lstm->hybridize($is_hybrid);
        my (undef, $states) = $lstm->($steps->slice([0, 1]), $lstm->begin_state(2))->@*;
        is_close $lstm->($steps->slice([2, 3]), $states)->[0], $whole->slice([2, 3]);
    }
    fails_like sub { $lstm->($steps, $lstm->begin_state(1)) }, qr/states of the shapes \[2, 2, 3\]/;
    fails_like sub { $lstm->(nd->ones([1, 1, 4])) },           qr/takes 5 features/;
};

subtest 'files' => sub {
    my ($net, $other) = map { small_net } 1, 2;
    $_->initialize(mx->init->Normal(1)), $_->hybridize for $net, $other;
    fails_like sub { $net->export("$folder/net") }, qr/has no graph yet/;
    backward($_, $x) for $net, $other;
    $net->save_parameters("$folder/paths");
    $net->collect_params->save("$folder/names", strip_prefix => 'net_');
    $net->export("$folder/net", epoch => 3);
    for my $file (qw(paths names net-0003.params)) {
        (my $loaded = small_net)->load_parameters("$folder/$file");
        is_close $loaded->($x), $net->($x), $file;
    }

    my ($saved, $before) = (nd->load("$folder/paths"), values_of($other));
    my $load = sub ($changes, @options) {
        my %arrays = (%$saved, %$changes);
        nd->save("$folder/changed", { %arrays{ grep { defined $arrays{$_} } keys %arrays } });
        $other->load_parameters("$folder/changed", @options);
    };
    my $wide = nd->array([7], dtype => 'float64');
    fails_like sub { $load->({ '2.bias' => undef }) },   qr/lacks '2.bias'/;
    fails_like sub { $load->({ more     => $x }) },      qr/has 'more', for which/;
    fails_like sub { $load->({ '2.bias' => $x }) },      qr/\[1\] but was saved as \[2, 2\]/;
    fails_like sub { $load->({ '2.bias' => $wide }) },   qr/float32 but was saved as float64/;
    fails_like sub { $load->({}, ctx => mx->cpu(1)) }, qr/is on cpu\(0\), not on cpu\(1\)/;
    is_deeply values_of($other), $before, 'a refused file changes nothing';
    $load->({ '2.bias' => $wide, more => $x, '0.bias' => undef },
        cast_dtype => 1, ignore_extra => 1, allow_missing => 1);
    is_array $other->at(2)->bias->data, [7];

    my @files    = ("$folder/net-symbol.json", 'data', "$folder/net-0003.params");
    my $imported = gluon->SymbolBlock->imports(@files);
    my $outer    = chain(sub { $imported, nn->HybridLambda('negative') });
    $outer->hybridize;
    is_close $outer->($x), -$net->($x), 'an imported block inside another';
    is scalar(grep { $_->grad_req eq 'null' } $imported->params->values->@*), 2;
    $_->cast('float16') for $imported, $net;
    is_close $imported->($x->astype('float16')), $net->($x->astype('float16')), 'in float16';
    fails_like sub { gluon->SymbolBlock->imports($files[0], 'image') }, qr/has no input 'image'/;
};

subtest 'a block from symbols' => sub {
    my $data  = sym->var('in');
    my $dense = sym->FullyConnected($data, num_hidden => 1, no_bias => 1, name => 'fc');
    my $block = gluon->SymbolBlock([$dense, $data * 2], $data);
    $block->initialize('ones');
    is_array $block->($x), [[[3], [7]], [[2, 4], [6, 8]]];
    fails_like sub { gluon->SymbolBlock($dense, $dense) }, qr/expected a variable/;
};

subtest 'a step' => sub {
    my $net = nn->Dense(1);
    $net->initialize('zeros');
    $net->bias->lr_mult(2);
    my $trainer = gluon->Trainer($net->collect_params, 'sgd', { learning_rate => 1 });
    backward($net, $x);
    $trainer->step(2);
    is_deeply values_of($net), [[[-2, -3]], [-2]];
    fails_like sub { $trainer->step(2) }, qr/no backward pass has reached the parameter/;
    $trainer->step(2, ignore_stale_grad => 1);
    is_deeply values_of($net), [[[-2, -3]], [-2]];
};

subtest 'two contexts learn as one' => sub {
    my $ids = nd->array([0, 2, 2, 3]);
    my @results;
    for my ($contexts, $is_halved) ([mx->cpu] => 0, map { [mx->cpu(0), mx->cpu(1)] => $_ } 0, 1) {
        my $net = chain(sub { nn->Embedding(5, 2, sparse_grad => 1), nn->Dense(1) });
        $net->initialize('ones', $contexts);
        my $trainer = gluon->Trainer($net->collect_params, 'nadam', { learning_rate => 0.1 });
        for (1 .. 3) {
            backward($net, gluon->utils->split_and_load($ids, $contexts)->@*);
            $trainer->allreduce_grads if $is_halved;
            $is_halved ? $trainer->update(4) : $trainer->step(4);
        }
        push @results, map { $net->(nd->arange(5, ctx => $_)) } @$contexts;
    }
    is_close $results[$_], $results[0] for 1 .. 4;
};

subtest 'a resumed run equals an unbroken one' => sub {
    my ($net, $resumed) = map { small_net } 1, 2;
    $net->initialize;
    my ($trainer, $successor) = map { gluon->Trainer($_->collect_params, 'adam') } $net, $resumed;
    my $train = sub ($model, $stepper) {
        backward(sub ($data) { $model->($data)->square }, $x), $stepper->step(2) for 1 .. 3;
    };
    $train->($net, $trainer);
    $trainer->set_learning_rate(0.05);
    $net->save_parameters("$folder/weights");
    $trainer->save_states("$folder/states");
    fails_like sub { $successor->load_states("$folder/weights") }, qr/weights: .*not optimizer/;
    $resumed->load_parameters("$folder/weights");
    $successor->load_states("$folder/states");
    $train->(@$_) for [$net, $trainer], [$resumed, $successor];
    is_deeply values_of($resumed), values_of($net);
};

subtest 'utils' => sub {
    is_array gluon->utils->split_data(nd->arange(5), 2, even_split => 0), [[0, 1, 2], [3, 4]];
    is_array gluon->utils->split_data($x, 2, batch_axis => 1), [[[1], [3]], [[2], [4]]];
    fails_like sub { gluon->utils->split_data(nd->arange(5), 2) }, qr/does not divide into 2/;

    my @arrays = (nd->array([3]), nd->array([[0], [4]])->tostype('row_sparse'));
    is gluon->utils->clip_global_norm(\@arrays, $_), 5 for 10, 1;
    is_close \@arrays, [[0.6], [[0], [0.8]]];
    is $arrays[1]->stype, 'row_sparse';
    push @arrays, nd->array(['inf']);
    like warnings_of(sub { gluon->utils->clip_global_norm(\@arrays, 0.1) }), qr/the norm is Inf/;
    is_close $arrays[0], [0.6];
};

subtest 'bad arguments' => sub {
    my $dense = nn->Dense(1, in_units => 3);
    $dense->initialize;
    for my ($code, $pattern) (
        sub { nn->Dense(units => 1, bias => 0) } => qr/Dense: there is no argument 'bias'/,
        sub { nn->Dense(1, act => 'relu') }      => qr/Dense: there is no argument 'act'/,
        sub { $dense->($x, $x) }                 => qr/got 2 inputs; expected 1/,
        sub { gluon->loss->L2Loss->($x) }        => qr/got 1 inputs; expected 2 to 3/,
        sub { nn->Dense }                        => qr/units is missing/,
        sub { nn->Dense(1.5) }                   => qr/units is 1.5; expected an integer/,
        sub { nn->Dense(1, weight_initializer => 'nil') } => qr/the initializer is 'nil'/,
        sub { nn->Conv2D(4, [1, 2, 3]) }         => qr/expected a number or 2 of them/,
        sub { nn->Conv2D(4, 3, groups => 3) }    => qr/groups \(3\) must divide/,
        sub { nn->MaxPool1D(layout => 'NCHW') }  => qr/expected one of NCW, NWC/,
        sub { nn->Dropout(2) }                   => qr/rate is 2/,
        sub { nn->Lambda('nothing') }            => qr/no operator 'nothing'/,
        sub { gluon->loss->L1Loss(weight => []) } => qr/weight is \[\]/,
        sub { $dense->([[1, 2, 3]]) }            => qr/expected arrays or symbols/,
        sub { $dense->($x) }                     => qr/FullyConnected/,
        sub { nn->Dense(1)->($x) }               => qr/call initialize/,
        sub { $dense->hybridize(static => 1) }   => qr/no argument 'static'/,
        sub { gluon->Trainer($dense, 'sgd') }    => qr/expected a ParameterDict/,
        sub { gluon->Trainer([], 'sgd', { rate => 1 }) } => qr/no argument 'rate'/,
        sub { gluon->Trainer([], 'sgd')->step(0) }       => qr/batch_size is 0/,
    ) {
        fails_like $code, $pattern;
    }
};

done_testing;
