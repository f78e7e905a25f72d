package AI::MXNet::Gluon::Data::Sampler;

# The orders in which a data set's samples are visited.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED integer_of);
use AI::MXNet::Classes   qw(define_class one_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::NDArray;

use parent 'AI::MXNet::Configurable';

sub len ($self)     { return fail(ref($self) . ' must define len') }
sub indices ($self) { return fail(ref($self) . ' must define indices') }

sub _of ($, $role, $value) {
    return $value if $value isa AI::MXNet::Gluon::Data::Sampler;
    return fail("$role is ${\ shown($value)}; expected a sampler");
}

my @OF_LENGTH = (
    BUILD => sub ($self) { integer_of(length => $self->{length}, 0) },
    len   => sub ($self) { $self->{length} },
);

define_class('AI::MXNet::Gluon::Data::SequentialSampler', __PACKAGE__, @OF_LENGTH,
    signature => [length => REQUIRED, start => 0],
    indices   => sub ($self) { [$self->{start} .. $self->{start} + $self->{length} - 1] });

# The library shuffles, so that its seed fixes the order along with everything else.
define_class('AI::MXNet::Gluon::Data::RandomSampler', __PACKAGE__, @OF_LENGTH,
    signature => [length => REQUIRED],
    indices   => sub ($self) {
        return [] if !$self->{length};
        my $order = AI::MXNet::NDArray->arange($self->{length},
            dtype => 'int64', ctx => AI::MXNet::Context->new('cpu'));
        return AI::MXNet::NDArray->random->shuffle($order)->asarray;
    });

define_class('AI::MXNet::Gluon::Data::BatchSampler', __PACKAGE__,
    signature => [sampler => REQUIRED, batch_size => REQUIRED, last_batch => 'keep'],
    BUILD     => sub ($self) {
        __PACKAGE__->_of(sampler => $self->{sampler});
        integer_of(batch_size => $self->{batch_size}, 1);
        one_of(last_batch => $self->{last_batch}, qw(keep discard rollover));
        $self->{_carried} = [];
    },
    len => sub ($self) {
        my ($count, $size) = ($self->{_carried}->@* + $self->{sampler}->len, $self->{batch_size});
        return int($count / $size) + ($self->{last_batch} eq 'keep' && $count % $size > 0);
    },
    indices => sub ($self) {
        my @left = (splice($self->{_carried}->@*), $self->{sampler}->indices->@*);
        my @batches;
        push @batches, [splice @left, 0, $self->{batch_size}] while @left >= $self->{batch_size};
        push @batches, \@left if @left && $self->{last_batch} eq 'keep';
        $self->{_carried} = \@left if $self->{last_batch} eq 'rollover';
        return \@batches;
    });

1;
