use v5.36;
use experimental qw(for_list);

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;
use TestArrays;

use AI::MXNet         qw(mx nd sym);
use AI::MXNet::Native qw(native_strings);

my $x = nd->array([[1, -2], [3, 4]]);

subtest 'every operator of the registry is a method of both classes' => sub {
    my @names = native_strings('MXListAllOpNames');
    cmp_ok scalar @names, '>', 500;
    is_deeply [grep { !nd->can($_) || !sym->can($_) } @names], [];
    is_deeply [grep { nd->help($_) !~ /\A\w+: \S/ } @names],   [];
    like sym->help('FullyConnected'), qr/^  num_hidden \(int, required\): \S/m;
    fails_like sub { nd->help('Nonesuch') }, qr/Nonesuch/;
};

subtest 'no helper hides an operator' => sub {
    my @names = native_strings('MXListAllOpNames');
    for my ($class, $own) (nd, [qw(reshape slice)], sym, [qw(reshape slice)]) {
        my $operators = "${class}::Operators";
        is_deeply [sort grep { $class->can($_) != $operators->can($_) } @names], $own;
    }
};

subtest 'every way to give arguments' => sub {
    is_array $_, [[1, 0], [2, 2]]
        for nd->clip($x, 0, 2), nd->clip($x, 0, a_max => 2), $x->clip({ a_min => 0, a_max => 2 }),
        nd->clip(data => $x, a_min => 0, a_max => 2), nd->clip($x, 0, 2, name => 'unused');
    is_array $_, [[1, 0], [3, 4]] for $x->Activation('relu'), $x->Activation(act_type => 'relu');
    is_array $x->topk(-1, 1, 'value', is_ascend => 1), [[-2], [3]];
    is_array $_, [[1, -2, 1, -2], [3, 4, 3, 4]]
        for nd->concat($x, $x), nd->concat([$x, $x], dim => 1), nd->concat(data => [$x, $x]);
    is_array $x->split(num_outputs => 2, axis => 0, squeeze_axis => 1), [[1, -2], [3, 4]];
    is_array $x->sum(axis => 1, keepdims => 1 == 0), [-1, 7];
    is_array $x->sum(axis => undef), [6];
    is_array $x->slice_axis(0, 1, undef), [[3, 4]];
    is_array nd->FullyConnected($x, $x, undef, num_hidden => 2, no_bias => 1), [[5, -5], [-5, 25]];
};

subtest 'an input may be passed over only if it is not needed' => sub {
    my %ctc = (use_label_lengths => 1, label_lengths => nd->array([1]));
    is_close nd->CTCLoss(nd->zeros([1, 1, 2]), nd->array([[1]]), %ctc), [log 2];
    fails_like sub { nd->FullyConnected(data => $x, bias => $x, num_hidden => 2, no_bias => 1) },
        qr/the input weight is missing/;
};

subtest out => sub {
    my @halves = map { nd->zeros([2, 1]) } 1, 2;
    $x->split(2, out => \@halves);
    is_array \@halves, [[[1], [3]], [[-2], [4]]];
    my $weight = nd->ones(2);
    is nd->sgd_update($weight, nd->ones(2), lr => 0.5, out => $weight)->handle, $weight->handle;
    is_array $weight, [0.5, 0.5];
};

subtest mistakes => sub {
    fails_like sub { $x->sum(axs => 1) },            qr/axs/;
    fails_like sub { $x->sum(axs => undef) },        qr/axs/;
    fails_like sub { $x->sum(axis => 1, 'exclude') }, qr/do not come in pairs/;
    fails_like sub { $x->clip(0, 1, a_min => 0) },   qr/a_min is given twice/;
    fails_like sub { $x->clip(0, 1, 2) },            qr/too many arguments/;
    fails_like sub { $x->clip(0, $x) },              qr/a_max is an object/;
    fails_like sub { $x->relu(other => $x) },        qr/no input 'other'/;
    fails_like sub { $x->relu(out => 1) },           qr/out is 1/;
    fails_like sub { nd->relu([1, 2]) },             qr/the input data is \[1, 2\]/;
    fails_like sub { nd->relu(sym->var('x')) },      qr/expected an AI::MXNet::NDArray/;
    fails_like sub { nd->concat($x, undef) },        qr/the input 1 is undef/;
    fails_like sub { nd->dot($x) },                  qr/dot/;
};

subtest 'name spaces' => sub {
    is_array nd->linalg->gemm2($x, $x), [[-5, -10], [15, 10]];
    is_array nd->contrib->quadratic($x, a => 1, c => 1), [[2, 5], [10, 17]];
    is_array nd->sparse->square($x), [[1, 4], [9, 16]];
};

subtest 'the image operators agree on arrays and symbols' => sub {
    my $image = nd->array([[[0, 51, 102], [153, 204, 255]]], dtype => 'uint8');
    my $steps = sub ($front, $input) {
        my $tensor = $front->image->to_tensor($front->image->flip_left_right($input));
        return $front->image->normalize($tensor, mean => [0, 0.2, 0.4], std => 0.5);
    };
    my $expected = [([[1.2, 0]]) x 3];
    is_close $steps->(nd, $image), $expected;
    is_close $steps->(sym, sym->var('x'))->eval(args => { x => $image }), [$expected];
    is_deeply nd->image->resize($image, size => [4, 3])->shape, [3, 4, 3];
};

subtest 'random numbers' => sub {
    my @draws = map { mx->random->seed($_); mx->random->uniform(shape => 4)->asarray } 1, 1, 2;
    is_deeply $draws[0], $draws[1];
    isnt "@{ $draws[0] }", "@{ $draws[2] }";
    my %mean = (
        uniform => [[2, 4], 3], normal => [[5, 0.5], 5], exponential => [[2], 2],
        gamma => [[2, 3], 6], poisson => [[4], 4], negative_binomial => [[2, 0.5], 2],
        generalized_negative_binomial => [[3, 0.1], 3], randint => [[0, 5], 2],
    );
    for my $name (sort keys %mean) {
        my ($parameters, $mean) = $mean{$name}->@*;
        is_close nd->random->$name(@$parameters, shape => 20000)->astype('float64')->mean, [$mean],
            $name, 0.02;
    }
    is_close nd->random->normal(nd->array([0, 9]), nd->ones(2), shape => 20000)->mean(axis => 1),
        [0, 9], 'arrays as parameters', 0.03;
    is_deeply nd->random->randn(2, 3, dtype => 'float64')->shape, [2, 3];
    is_deeply nd->random->uniform_like($x)->shape, [2, 2];
    is_array nd->random->multinomial(nd->array([0, 1, 0]), shape => 2), [1, 1];
    is_array nd->random->shuffle(nd->arange(5))->sort, [0 .. 4];
    my $out = nd->zeros([3], ctx => mx->cpu(1));
    nd->random->uniform(1, 2, out => $out);
    ok $out->min >= 1;
    is_deeply [sym->random->normal(shape => [2, 3])->infer_shape]->[1], [[2, 3]];
    fails_like sub { nd->random->uniform($x, 1) }, qr/all numbers/;
    fails_like sub { mx->random->seed(2**32) },    qr/does not fit in 32 bits/;
};

done_testing;
