use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use JSON::PP   qw(decode_json);
use Storable   qw(dclone);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

sub afresh ($code) { return mx->name->NameManager->scope($code) }

sub network () {
    my $hidden = sym->FullyConnected(data => sym->Variable('data'), num_hidden => 3, name => 'fc');
    return $hidden->BatchNorm(name => 'bn')->SoftmaxOutput(name => 'softmax');
}

subtest 'names of inputs and outputs' => sub {
    my $net = network;
    is_deeply $net->list_arguments, [qw(data fc_weight fc_bias bn_gamma bn_beta softmax_label)];
    is_deeply $net->list_auxiliary_states, [qw(bn_moving_mean bn_moving_var)];
    is scalar $net->list_inputs->@*, 8;
    is_deeply $net->list_outputs, ['softmax_output'];
    is "$net", '<AI::MXNet::Symbol softmax>';
    is $net->get_internals->at('fc_output')->name, 'fc';
    is_deeply [map { $_->name } $net->get_children->@*], [qw(bn softmax_label)];
    is sym->var('x')->get_children, undef;
    is sym->var($_)->name, $_ for 'name', 'shape', "\N{U+3b1}";
    my $group = sym->Group([sym->var('a'), sym->var('b')]);
    is_deeply [$group->len, $group->name, $group->at(-1)->name, $group->slice('a')->name],
        [2, undef, 'b', 'a'];
    fails_like sub { $group->at(2) },   qr/no output 2; the symbol has 2/;
    fails_like sub { $group->at('c') }, qr/no outputs are named 'c'/;
};

subtest 'inputs by position and by name' => sub {
    my ($x, $y) = map { sym->var($_) } qw(x y);
    is_deeply $_->list_arguments, [qw(x fc_weight y)]
        for $x->FullyConnected(bias => $y, num_hidden => 1, name => 'fc'),
        sym->FullyConnected($x, undef, $y, 1, { name => 'fc' });
    is_deeply $x->UpSampling(weight => $y, scale => 2, sample_type => 'bilinear', num_filter => 1)
        ->list_arguments, [qw(x y)];
    is_deeply [network->(data => $x + $y)->list_arguments->@[0 .. 2]], [qw(x y fc_weight)];
    fails_like sub { sym->relu(nd->ones(1)) },    qr/expected an AI::MXNet::Symbol/;
    fails_like sub { $x->relu(out => $y) },       qr/takes no out/;
    fails_like sub { $x->FullyConnected },        qr/num_hidden/;
    fails_like sub { $x->dot(other => $y) },      qr/other/;
    fails_like sub { $x + nd->ones(1) },          qr/scalar is an object/;
    fails_like sub { network->call(nope => $x) }, qr/nope/;
};

subtest 'scopes give names and attributes' => sub {
    my $x = sym->var('x');
    is_deeply [map { $_->name } afresh(sub { $x->relu, $x->relu, $x + 1, sym->linalg->det($x) })],
        [qw(relu0 relu1 _plusscalar0 det0)];
    is_deeply [mx->name->Prefix('p_')->scope(sub { $x->relu->name, $x->relu(name => 'r')->name })],
        [qw(p_relu0 p_r)];
    my $layer = mx->AttrScope(lr_mult => 0.5, __group__ => 'outer')->scope(sub {
        mx->AttrScope(__group__ => 'inner')->scope(sub {
            $x->FullyConnected(num_hidden => 1, name => 'fc', attr => { __own__ => 1 });
        });
    });
    is_deeply [map { $layer->attr($_) } qw(lr_mult __group__ __own__ absent)],
        [0.5, 'inner', 1, undef];
    is $layer->list_attr->{num_hidden},             1;
    is $layer->attr_dict->{fc_weight}{__lr_mult__}, 0.5;
    is $x->relu->attr('__group__'),                     undef;
};

subtest arithmetic => sub {
    my ($x, $y) = map { sym->var($_) } qw(x y);
    my @formulas = (
        sub ($x, $y) { ($x + $y) * $x - $y / $x + $y % $x + $x**$y },
        sub ($x, $y) { 1 - $x + 6 / $y + 2**$x + 7 % $y - -abs $x },
        sub ($x, $y) { ($x < $y) + 2 * (2 >= $x) + 4 * ($x == 1) + 8 * ($x != $y) },
    );
    for my $formula (@formulas) {
        is_close $formula->($x, $y)->eval(args => { x => nd->array([1, 3]), y => nd->full(2, 3) }),
            [[map { $formula->($_, 3) } 1, 3]];
    }
    my $sum = $x;
    $sum += 1;
    is $x->name, 'x', '+= leaves the old symbol alone';
    is_array sym->maximum(sym->arange(3) + sym->ones(3), sym->full(3, 2))->eval, [[2, 2, 3]];
};

subtest inference => sub {
    my $net = network;
    is_deeply [$net->infer_shape(data => [5, 4])],
        [[[5, 4], [3, 4], [3], [3], [3], [5]], [[5, 3]], [[3], [3]]];
    is_deeply [$net->infer_shape([5, 4])]->[1], [[5, 3]];
    is_deeply [$net->infer_shape_partial(data => [0, 4])]->[1], [[0, 3]];
    is_deeply [$net->infer_type(data => 'float64')]->[1], ['float64'];
    is_deeply [sym->var('x')->relu->infer_type('float16')], [['float16'], ['float16'], []];
    is_deeply [sym->var('x')->infer_type_partial], [[undef], [undef], []];
    my $hinted = sym->var('x', shape => [2], dtype => 'int32')->reshape(2, 1);
    is_deeply [[$hinted->infer_shape]->[1], [$hinted->infer_type]->[1]], [[[2, 1]], ['int32']];

    my $warning;
    local $SIG{__WARN__} = sub ($text) { $warning = $text };
    is_deeply [$net->infer_shape], [undef, undef, undef];
    like $warning, qr/infer the shape of data, .* at \S*symbol\.t/;
    fails_like sub { $net->infer_shape(date => [5, 4]) },             qr/no input 'date'/;
    fails_like sub { $net->infer_shape(data => [5, 4], fc_bias => [2]) }, qr/fc/;
};

subtest JSON => sub {
    my ($net, $path) = (network, tempdir(CLEANUP => 1) . '/net.json');
    $net->save($path);
    is $_->tojson, $net->tojson for sym->load($path), sym->load_json($net->tojson), dclone $net;
    like $net->debug_str, qr/FullyConnected/;
    fails_like sub { sym->load_json('{"nodes": [') }, qr/./;
    fails_like sub { sym->load("$path.missing") },    qr/net\.json\.missing/;
};

subtest 'Python builds the same graph' => sub {
    plan skip_all => 'python3 has no mxnet' if !has_python;
    my $net = afresh(sub {
        my $x = sym->var('x', shape => [1, 4, 4, 3], dtype => 'uint8', lr_mult => 2);
        $x = sym->image->to_tensor($x)
            ->Convolution(kernel => [3, 3], num_filter => 2, no_bias => 1);
        $x = sym->concat($x * 2, 1 - $x, $x / $x, $x > 0.5, dim => 1)->BatchNorm;
        return $x->reshape([-1])->sum(axis => 0);
    });
    is_deeply decode_json($net->tojson), decode_json(python(<<~'END'));
        import mxnet as mx
        x = mx.sym.var("x", shape=(1, 4, 4, 3), dtype="uint8", lr_mult=2)
        x = mx.sym.Convolution(mx.sym.image.to_tensor(x), kernel=(3, 3), num_filter=2, no_bias=True)
        x = mx.sym.BatchNorm(mx.sym.concat(x * 2, 1 - x, x / x, x > 0.5, dim=1))
        print(x.reshape((-1,)).sum(axis=0).tojson())
        END
};

subtest 'a name is its characters, however Perl stores them, and a path is as for open' => sub {
    my $folder = tempdir(CLEANUP => 1);
    for my $name ("caf\xe9", "caf\xc3\xa9", "\x{91cd}") {
        my $net = sym->var($name, attr => { __note__ => $name })->relu;
        is decode_json($net->tojson)->{nodes}[0]{name}, $name;
        $net->save("$folder/$name");
        ok -f "$folder/$name";
        $net = sym->load("$folder/$name");
        is $net->attr_dict->{$name}{__note__}, $name;
        is_array $net->eval(args => { $name => nd->ones(1) }), [[1]];
        is_deeply [($net->infer_shape($name => [2]))[1], ($net->infer_type($name => 'int8'))[1]],
            [[[2]], ['int8']];
        is $net->simple_bind(shapes => { $name => [1] }, type_dict => { $name => 'float64' })
            ->arg_dict->{$name}->dtype, 'float64';
        is_deeply $net->call($name => sym->var('x'))->list_inputs, ['x'];

        $net += sym->var("${name}2");
        mx->model->save_checkpoint("$folder/$name", 0, $net, { "${name}2" => nd->ones(1) });
        is_deeply [keys nd->load("$folder/$name-0000.params")->%*], ["arg:${name}2"];
        my $model = mx->model->Predictor(map { "$folder/$name-$_" } qw(symbol.json 0000.params));
        is_array $model->predict($name => [2]), [[3]];
    }
};

done_testing;
