package AI::MXNet::NDArrayIter;

# Batches from arrays in memory.

use v5.36;

use List::Util   qw(uniq);
use Scalar::Util qw(blessed);

use AI::MXNet::Arguments qw(REQUIRED integer_of options);
use AI::MXNet::Classes   qw(one_of);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::DataBatch;
use AI::MXNet::DataDesc;
use AI::MXNet::NDArray;

use parent 'AI::MXNet::DataIter';

use constant ND => 'AI::MXNet::NDArray';

sub new ($class, @args) {
    my %given = options(\@args,
        data      => REQUIRED, label      => {}, batch_size => 1, shuffle => 0,
        last_batch_handle => 'pad', data_name => 'data', label_name => 'softmax_label',
    );
    my $self = bless { %given{qw(shuffle last_batch_handle)}, left_over => [] }, $class;
    $self->{batch_size} = integer_of('batch_size', $given{batch_size}, 1);
    one_of(last_batch_handle => $given{last_batch_handle}, qw(pad discard roll_over));
    for my $role (qw(data label)) {
        @$self{ $role, "provide_$role" } = ([], []);
        $self->_add($role, @$_) for _named_sources($given{$role}, $given{"${role}_name"});
    }
    fail('data holds no array') if !$self->{data}->@*;
    my @counts = uniq map { $_->len } $self->{data}->@*, $self->{label}->@*;
    fail('the arrays differ in their numbers of examples: ' . join ', ', @counts) if @counts > 1;
    $self->{count} = $counts[0] or fail('the arrays hold no examples');
    $self->reset;
    return $self;
}

sub _named_sources ($given, $name) {
    return ()                                           if !defined $given;
    return map { [$_, $given->{$_}] } sort keys %$given if ref $given eq 'HASH';
    return [$name, $given]      if ref $given ne 'ARRAY' || !blessed $given->[0];
    return [$name, $given->[0]] if @$given == 1;
    return map { ["_${_}_$name", $given->[$_]] } keys @$given;
}

sub _add ($self, $role, $name, $source) {
    my $array = $source isa AI::MXNet::NDArray ? $source : ND->array($source);
    my (undef, @example) = $array->shape->@*;
    push $self->{$role}->@*, $array;
    push $self->{"provide_$role"}->@*, AI::MXNet::DataDesc->new(
        { name => $name, shape => [$self->{batch_size}, @example], dtype => $array->dtype });
    return;
}

sub reset ($self) {
    my $order = ND->arange($self->{count}, dtype => 'int64');
    $order = ND->random->shuffle($order) if $self->{shuffle};
    $self->{order}   = $order->asarray;
    $self->{carried} = $self->{left_over}->@*;
    $self->{queue}   = [splice($self->{left_over}->@*), $self->{order}->@*];
    return;
}

sub next ($self) {
    my @rows    = splice $self->{queue}->@*, 0, $self->{batch_size} or return undef;
    my $missing = $self->{batch_size} - @rows;
    if ($missing && $self->{last_batch_handle} ne 'pad') {
        $self->{left_over} = \@rows if $self->{last_batch_handle} eq 'roll_over';
        return undef;
    }
    push @rows, map { $self->{order}[$_ % $self->{count}] } 0 .. $missing - 1;
    my $positions = ND->array(\@rows, dtype => 'int64');
    my %arrays    = map {
        $_ => [map { $_->take($positions->as_in_context($_->context)) } $self->{$_}->@*]
    } qw(data label);
    my $pad = $missing || delete $self->{carried} // 0;
    return AI::MXNet::DataBatch->new({ %arrays, pad => $pad, index => \@rows });
}

1;
