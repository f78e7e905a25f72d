use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

my $autograd = mx->autograd;

sub variable ($values, @args) {
    my $x = nd->array($values);
    $x->attach_grad(@args);
    return $x;
}

sub modes () { return [map { $_ ? 1 : 0 } $autograd->is_recording, $autograd->is_training] }

subtest backward => sub {
    my $x = variable([1, 2]);
    ok !$x->_fresh_grad;
    my $y = $autograd->record(sub { $x * $x * $x->detach });
    $y->backward(retain_graph => 1);
    is_array $x->grad, [2, 8];
    ok $x->_fresh_grad;
    $y->backward(nd->array([10, 1]));
    is_array $x->grad, [20, 8];
    is $y->grad, undef;

    my $sum = variable([1], 'add');
    $autograd->record(sub { $sum * 3 })->backward for 1, 2;
    is_array $sum->grad, [6];
};

subtest 'parts, views and assignments are recorded' => sub {
    my $x = variable([[1, 2], [3, 4]]);
    $autograd->record(sub {
        my $y = nd->zeros(2);
        $y->at(0) .= $x->at(1, 1) * 10;
        $y->sum + $x->reshape(4)->slice([1, 2])->sum + $x->slice('X', 1)->sum;
    })->backward;
    is_array $x->grad, [[0, 2], [1, 11]];
    fails_like sub { $autograd->record(sub { ($x * 2)->at(0) .= 0 }) }, qr/cannot write in place/;
};

subtest 'several heads, and marked variables' => sub {
    my ($x, $buffer) = (nd->array([1, 2]), nd->zeros(2));
    $autograd->mark_variables([$x], [$buffer]);
    my @heads = $autograd->record(sub { $x * 2, $x * 3 });
    $autograd->backward(\@heads, [undef, nd->array([1, 10])]);
    is_array $buffer, [5, 32];
};

subtest 'a second derivative' => sub {
    my $x     = variable([2]);
    my $slope = $autograd->record(sub { $autograd->grad($x**3, $x, create_graph => 1) });
    is_close [$slope, $x->grad], [[12], [0]];
    $slope->backward;
    is_close $x->grad, [12];
};

subtest 'modes nest, and return however a block ends' => sub {
    is_deeply $autograd->record(\&modes), [1, 1];
    is_deeply $autograd->record(\&modes, train_mode => 0), [1, 0];
    is_deeply $autograd->train_mode(\&modes), [0, 1];
    is_deeply
        [$autograd->record(sub { $autograd->pause(\&modes), $autograd->predict_mode(\&modes) })],
        [[0, 0], [1, 0]];
    eval { $autograd->record(sub { die "mine\n" }) };
    is $@, "mine\n";
    is_deeply modes, [0, 0];
    is_array nd->ones(50)->Dropout->sum, [50];
    ok $autograd->train_mode(sub { nd->ones(50)->Dropout })->min == 0;
};

subtest 'a cached graph is one recorded operator' => sub {
    my ($left, $right) = map { sym->var($_) } qw(left right);
    my $op = AI::MXNet::CachedOp->new(sym->Group([$left * $right, $left + 1]), static_alloc => 1);
    my $x  = variable([1, 2]);
    my $outputs = $autograd->record(sub { $op->($x, nd->array([3, 4])) });
    is_array $outputs, [[3, 8], [2, 3]];
    $autograd->backward($outputs);
    is_array $x->grad, [4, 5];
    my $out = nd->zeros(2);
    AI::MXNet::CachedOp->new(-$left)->call($x, out => $out);
    is_array $out, [-1, -2];
    fails_like sub { $op->call($x) },                              qr/2/;
    fails_like sub { $op->call($x, 1) },                           qr/an input is 1/;
    fails_like sub { AI::MXNet::CachedOp->new($left, fast => 1) }, qr/fast/;
};

subtest get_symbol => sub {
    my $x      = variable([3]);
    my $symbol = $autograd->get_symbol($autograd->record(sub { $x->square + 1 }));
    is_array $symbol->eval(args => [nd->array([4])]), [[17]];
};

subtest mistakes => sub {
    fails_like sub { nd->ones(1)->backward },              qr/record/;
    fails_like sub { nd->ones(1)->attach_grad('append') }, qr/grad_req is 'append'/;
    fails_like sub { $autograd->record(1) },               qr/expected a code reference/;
    fails_like sub { nd->ones(1)->backward(retain => 1) }, qr/no argument 'retain'/;
    fails_like sub { $autograd->mark_variables([nd->ones(1)], []) }, qr/1 variables, 0 gradients/;
};

done_testing;
