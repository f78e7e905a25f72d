use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

my $product = sym->elemwise_mul(sym->var('x'), sym->var('y'), name => 'product');
my $layer   = sym->var('data')->FullyConnected(num_hidden => 2, name => 'fc');

subtest bind => sub {
    my %args     = (x => nd->array([1, 2]), y => nd->array([3, 4]));
    my $grad     = nd->zeros(2);
    my $executor = $product->bind(mx->cpu, \%args, args_grad => { x => $grad }, grad_req => 'add');
    is_array $executor->forward(1), [[3, 8]];
    $executor->backward;
    $executor->backward({ product_output => nd->array([10, 100]) });
    is_array $grad, [33, 404];
    is $executor->grad_dict->{y}, undef;
    $args{x} .= 0;
    is_array $executor->forward(is_train => 0, y => [5, 6]), [[0, 0]];
    is_array [$args{y}, $executor->output_dict->{product_output}], [[5, 6], [0, 0]];
    is_array $product->bind(mx->cpu, \%args)->arg_arrays, [[0, 0], [5, 6]];
    like $executor->debug_str, qr/product/;

    fails_like sub { $product->bind(args => { x => $grad }) },   qr/args lacks y/;
    fails_like sub { $product->bind(args => [$grad]) },          qr/args has 1 items; expected 2/;
    fails_like sub { $product->bind(args => [$grad, 1]) },       qr/y is 1/;
    fails_like sub { $executor->forward(x => [9, 9], z => 1) },  qr/no argument 'z'/;
    fails_like sub { $executor->forward(x => [9, 9], y => 1) },  qr/y has shape \[1\]/;
    is_array $args{x}, [0, 0], 'a refused call copies nothing';
};

subtest simple_bind => sub {
    my $executor = $layer->BatchNorm(name => 'bn')->simple_bind(
        ctx => mx->cpu(1), shapes => { data => [4, 3] }, grad_req => { fc_weight => 'write' });
    is_deeply [map { $_->shape } $executor->arg_arrays->@*], [[4, 3], [2, 3], [2], [2], [2]];
    is_deeply [map { defined() + 0 } $executor->grad_arrays->@*], [0, 1, 0, 0, 0];
    $executor->copy_params_from({ fc_bias => nd->full(2, 10) }, { bn_moving_var => nd->ones(2) });
    is $executor->forward(1)->[0]->context, 'cpu(1)';
    is_close $executor->aux_dict->{bn_moving_mean}, [1, 1];
    fails_like sub { $executor->copy_params_from({ extra => 1 }) }, qr/no argument 'extra'/;
    fails_like sub { $layer->simple_bind(mx->cpu) },                qr/data/;

    my $typed = $product->simple_bind(shapes => { x => [2, 2] }, type_dict => { x => 'float64' },
        stype_dict => { x => 'csr' });
    is_deeply [map { $_->dtype, $_->stype } $typed->arg_arrays->@*],
        [qw(float64 csr float64 default)];
};

subtest 'groups of nodes have contexts of their own' => sub {
    my $far      = mx->AttrScope(ctx_group => 'far')->scope(sub { sym->var('far') + 1 });
    my $executor = ($far + sym->var('near'))
        ->simple_bind(shapes => { near => [1] }, group2ctx => { far => mx->cpu(3) });
    is_deeply [map { '' . $_->context } $executor->arg_arrays->@*], ['cpu(3)', 'cpu(0)'];
    is_array $executor->forward(far => [1], near => [2]), [[4]];
};

subtest 'reshape shares the parameters' => sub {
    my $executor = $layer->simple_bind(shapes => { data => [4, 3] });
    my $smaller  = $executor->reshape({ data => [1, 3] });
    $executor->arg_dict->{fc_weight} .= 2;
    is_array $smaller->forward(data => [[1, 2, 3]]), [[[12, 12]]];
    fails_like sub { $executor->reshape({ data => [8, 3] }) }, qr/allow_up_sizing/;
    is_deeply $executor->reshape({ data => [8, 3] }, allow_up_sizing => 1)->forward->[0]->shape,
        [8, 2];
};

subtest 'a monitor sees values, and its exception reaches the caller' => sub {
    my $executor = $product->relu(name => 'relu')->bind(args => [nd->array([-2]), nd->array([3])]);
    my %seen;
    $executor->set_monitor_callback(sub ($name, $array) { $seen{$name} = $array->asscalar });
    $executor->forward;
    is_deeply \%seen, { product_output => -6, relu_output => 0 };
    $executor->set_monitor_callback(sub (@) { die "stop\n" });
    eval { $executor->forward };
    is $@, "stop\n";
};

subtest 'a name that the symbol lacks draws a warning' => sub {
    my ($net, $args) = (sym->var('a') * 2, { a => nd->ones(1) });
    my %stray = (grad_req => 'write', type_dict => 'int32', stype_dict => 'csr');
    for my $role (sort keys %stray) {
        my @given = (shapes => { a => [1] }, $role => { b => $stray{$role} });
        like warnings_of(sub { $net->simple_bind(@given) }), qr/$role has 'b'.*executor\.t/;
    }
    like warnings_of(sub { $net->simple_bind(shapes => { a => 1, b => 1 }) }), qr/shapes has 'b'/;
    like warnings_of(sub { $net->bind(args => $args, args_grad => { b => nd->ones(1) }) }),
        qr/args_grad has 'b'/;
    is warnings_of(sub { $net->bind(args => { %$args, b => nd->ones(1) }) }), '';
};

done_testing;
