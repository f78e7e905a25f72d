package AI::MXNet::KVStore;

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED arguments as_list code_of integer_of);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Files     qw(read_bytes write_bytes);
use AI::MXNet::Native    qw(c_string callback native native_result run_callback with_callbacks);
use AI::MXNet::NDArray   ();
use AI::MXNet::NDArray::Calls qw(array_handles wrap_array);

use parent 'AI::MXNet::Native::Handle';

sub _freer ($) { return 'MXKVStoreFree' }

sub create ($class, @args) {
    my ($type) = arguments(\@args, name => 'local');
    return bless { handle => native_result(MXKVStoreCreate => c_string('name', $type)) }, $class;
}

sub type ($self)        { return native_result(MXKVStoreGetType      => $self->{handle}) }
sub rank ($self)        { return native_result(MXKVStoreGetRank      => $self->{handle}) }
sub num_workers ($self) { return native_result(MXKVStoreGetGroupSize => $self->{handle}) }

# The first C arguments of a call, which name a key once for each of its arrays. Perl does not tell
# 3 from '3', so every key goes as a string.
sub _keyed ($self, $keys, $values) {
    ($keys, $values) = ([$keys], [$values]) if ref $keys ne 'ARRAY';
    fail('a list of keys needs a list of as many values')
        if ref $values ne 'ARRAY' || @$values != @$keys;
    my (@keys, @handles);
    for my $place (keys @$keys) {
        my $key    = c_string('a key', $keys->[$place]);
        my @arrays = as_list($values->[$place]) or fail("the key '$key' has no array");
        CORE::push @keys, ($key) x @arrays;
        CORE::push @handles, array_handles("the value of '$key'", @arrays)->@*;
    }
    return $self->{handle}, scalar @keys, \@keys, \@handles;
}

sub _priority ($value) { return integer_of('priority', $value) }

sub init ($self, $keys, $values) { return native(MXKVStoreInitEx => $self->_keyed($keys, $values)) }

sub push ($self, $keys, @args) {
    my ($values, $priority) = arguments(\@args, value => REQUIRED, priority => 0);
    return with_callbacks($self->{updater},
        MXKVStorePushEx => $self->_keyed($keys, $values), _priority($priority));
}

sub pull ($self, $keys, @args) {
    my ($out, $priority, $ignores_sparse) =
        arguments(\@args, out => REQUIRED, priority => 0, ignore_sparse => 1);
    native(MXKVStorePullWithSparseEx => $self->_keyed($keys, $out), _priority($priority),
        $ignores_sparse ? 1 : 0);
    $_->_update_origin for grep { $_->{origin} } map { as_list($_) } as_list($out);
    return;
}

sub pushpull ($self, $keys, @args) {
    my ($values, $out, $priority) =
        arguments(\@args, value => REQUIRED, out => undef, priority => 0);
    $self->_keyed($keys, $out //= $values);    # Refuses a bad `out` before anything changes.
    $self->push($keys, $values, $priority);
    return $self->pull($keys, $out, $priority);
}

sub row_sparse_pull ($self, $keys, @args) {
    my ($out, $priority, $row_ids) =
        arguments(\@args, out => REQUIRED, priority => 0, row_ids => REQUIRED);
    my @keyed = $self->_keyed($keys, $out);
    my $count = $keyed[1];
    my @ids   = map { as_list($_) } as_list($row_ids);
    @ids = (@ids) x $count if @ids == 1;
    fail(sprintf 'row_ids has %d arrays; expected 1 or %d', 0 + @ids, $count) if @ids != $count;
    return native(
        MXKVStorePullRowSparseEx => @keyed, array_handles('row_ids', @ids), _priority($priority));
}

sub _relay ($key, $sum, $stored, $) {
    utf8::decode($key);
    return run_callback($key, wrap_array($sum), wrap_array($stored));
}

sub set_updater ($self, $updater) {
    fail('an asynchronous store calls its updater on another thread, which Perl cannot allow')
        if $self->type =~ /async/ && $self->num_workers > 1;
    my @relays = map { callback("($_, opaque, opaque, opaque)->void", \&_relay) } qw(int string);
    $self->{updater} = code_of('the updater', $updater);
    delete $self->{optimizer_updater};
    return native(MXKVStoreSetUpdaterEx => $self->{handle}, @relays, undef);
}

# MXNet's name for it.
sub _set_updater ($self, $updater) { return $self->set_updater($updater) }

sub set_optimizer ($self, $optimizer) {
    require AI::MXNet::Optimizer;
    my $updater = AI::MXNet::Optimizer->get_updater($optimizer);
    $self->set_updater(sub (@args) { $updater->call(@args) });
    $self->{optimizer_updater} = $updater;
    return;
}

sub _optimizer_updater ($self) {
    return $self->{optimizer_updater}
        // fail('the store has no optimizer states; call set_optimizer first');
}

sub save_optimizer_states ($self, $path) {
    return write_bytes($path, $self->_optimizer_updater->get_states);
}

sub load_optimizer_states ($self, $path) {
    $self->_optimizer_updater->set_states(read_bytes($path));
    return;
}

1;

__END__

=head1 NAME

AI::MXNet::KVStore - arrays by key, which sum and apply what the devices push

=head1 SYNOPSIS

    my $store = mx->kv->create('local');
    $store->init(weight => mx->nd->ones([2]));
    $store->set_updater(sub ($key, $sum, $stored) { $stored -= 0.1 * $sum });
    $store->push(weight => [$gradient_0, $gradient_1]);
    $store->pull('weight', out => $weight);

=head1 DESCRIPTION

C<< mx->kv >> is this class. A key is a string or an integer. Each method takes one key with an
array, or with a list that has an array for each device; or a list of keys with a list of such
values. C<priority> is a hint.

=head1 METHODS

=head2 create

A class method that makes a store. A C<local> one keeps its values on the CPU, and a C<device> one
on a GPU that they come from. C<dist_sync> and C<dist_device_sync> also sum over the ranks of a job,
which must make the same inits and pushes in the same order.

=head2 type, rank, num_workers

The kind of store, and this process's place among those that share it.

=head2 init

Gives new keys their first values, which are copied.

=head2 push

Sums each key's arrays. The sum goes to the updater, or else replaces the value.

=head2 pull

    $store->pull($key, out => $array, ignore_sparse => 1)

Copies each key's value into its arrays; with C<ignore_sparse>, only into dense ones.

=head2 pushpull

Pushes the values, and then pulls into C<out>, or else into them.

=head2 row_sparse_pull

    $store->row_sparse_pull($key, out => $array, row_ids => $ids)

Makes each row_sparse array hold just those rows of its key's row_sparse value. C<row_ids> is one
array for all, or one for each.

=head2 set_updater

Has each push call the code with the key, the sum and the stored array, which it is to change in
place. If it dies, the push skips its other keys and dies with the same exception.

=head2 set_optimizer

Has an L<AI::MXNet::Optimizer> make the updates.

=head2 save_optimizer_states, load_optimizer_states

Write and read a file of what that optimizer keeps, such as momentum.

=cut
