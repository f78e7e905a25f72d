use v5.36;

use Test::More;

use AI::MXNet qw(mx nd sym);
use AI::MXNet::Gluon qw(gluon);

# The weights after fitting this rank's share of the points, as text.
sub fitted ($kvstore, $rank, $size) {
    my @own = grep { $_ % $size == $rank } 0 .. 7;
    mx->random->seed($rank);
    my $line = sym->var('data')->FullyConnected(num_hidden => 1, name => 'fc')
        ->LinearRegressionOutput(name => 'y');
    my $module = mx->mod->Module($line, label_names => ['y_label']);
    $module->bind([['data', [0 + @own, 1]]], [['y_label', [0 + @own]]]);
    $module->init_params(initializer => mx->init->Normal(1));
    $module->init_optimizer(kvstore => $kvstore, optimizer_params => { learning_rate => 0.02 });
    my $batch = mx->io->DataBatch([nd->array([map { [$_] } @own])], [nd->array(\@own) * 2]);
    for (1 .. 3) {
        $module->forward_backward($batch);
        $module->update;
    }
    my ($params) = $module->get_params;
    return sprintf "%.4f %.4f\n", map { $_->asscalar } @$params{qw(fc_weight fc_bias)};
}

# The same for Gluon. The shares are uneven, and in the last two steps only rank 0 has any points.
sub trained ($kvstore, $rank, $size) {
    mx->random->seed($rank);
    my $line = gluon->nn->Dense(1, in_units => 1, prefix => 'line_');
    $line->initialize(mx->init->Normal(1));
    my $trainer = gluon->Trainer($line->collect_params, 'sgd', { momentum => 0.5 }, $kvstore);
    for my $step (0 .. 3) {
        my $count = (5, 3, 1, 1)[$step];
        my @own = map { [$_ + 1] } grep { $_ % $size == $rank } 0 .. $count - 1;
        mx->autograd->record(sub { ($line->(nd->array(\@own)) - 1)**2 })->backward if @own;
        my $in_halves = $step % 2;
        $trainer->allreduce_grads if $in_halves;
        my $method = $in_halves ? 'update' : 'step';
        $trainer->$method(@own * $size, ignore_stale_grad => 1);
    }
    return sprintf "%.4f %.4f\n", map { $_->data->asscalar } $line->weight, $line->bias;
}

if (@ARGV) {
    my $store = mx->kv->create('dist_sync');
    print join '', map { $_->('dist_sync', $store->rank, $store->num_workers) } \&fitted, \&trained;
    exit;
}

plan skip_all => 'there is no mpirun' if !grep { -x "$_/mpirun" } split /:/, $ENV{PATH};
local @ENV{qw(OMPI_MCA_pml OMPI_MCA_btl PERL5LIB)} = ('ob1', 'self,sm', join ':', @INC);
open my $job, '-|', qw(mpirun --allow-run-as-root --oversubscribe -n 2), $^X, $0, 'rank';
my @alone = map { $_->('local', 0, 1) } \&fitted, \&trained;
is_deeply [sort { $a cmp $b } <$job>], [sort @alone, @alone], 'two ranks train as one process does';
ok close $job;
done_testing;
