package AI::MXNet::Context;

use v5.36;

use AI::MXNet::Arguments qw(arguments choice_of code_of integer_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Native    qw(native_result);

use overload
    '""'     => sub ($self, @) { $self->device_type . "($self->{device_id})" },
    '=='     => sub ($self, $other, @) { "$self" eq ($other // '') },
    '!='     => sub ($self, $other, @) { "$self" ne ($other // '') },
    fallback => 1;

my %TYPE_CODE = (cpu => 1, gpu => 2, cpu_pinned => 3, cpu_shared => 5);
my %TYPE_NAME = reverse %TYPE_CODE;

our $CURRENT = __PACKAGE__->_from_codes($TYPE_CODE{cpu}, 0);

sub new ($class, @args) {
    my ($type, $id) = arguments(\@args, device_type => 'cpu', device_id => 0);
    fail("device_id is $id, which is too large") if integer_of('device_id', $id, 0) >= 2**31;
    return $class->_from_codes(choice_of('device_type', $type, \%TYPE_CODE), 0 + $id);
}

sub _from_codes ($class, $type, $id) {
    return bless { device_type_id => $type, device_id => $id }, $class;
}

# The context that an argument gives, which is the current one if it is undef.
sub _of ($class, $ctx) {
    return $ctx // $CURRENT if !defined $ctx || $ctx isa AI::MXNet::Context;
    return fail("ctx is ${\ shown($ctx)}; expected a context, such as mx->cpu");
}

sub _codes ($self) { return @$self{qw(device_type_id device_id)} }

sub device_type ($self) { return $TYPE_NAME{ $self->{device_type_id} } }
sub device_id ($self)   { return $self->{device_id} }

sub current ($)  { return $CURRENT }
sub num_gpus ($) { return native_result('MXGetGPUCount') }

sub scope ($self, $code) {
    local $CURRENT = $self;
    return code_of('the block', $code)->();
}

1;

__END__

=head1 NAME

AI::MXNet::Context - a device that arrays live on

=head1 SYNOPSIS

    my $x = mx->nd->ones([2], ctx => mx->cpu(1));
    my $y = mx->cpu(1)->scope(sub { mx->nd->ones([2]) });
    say $y->context;    # cpu(1)

=head1 DESCRIPTION

All CPU contexts share the machine's cores and memory, but count as separate devices. Contexts
compare with C<==> and C<eq>.

=head1 METHODS

=head2 new

    AI::MXNet::Context->new(device_type => 'cpu', device_id => 0)

The types are C<cpu>, C<gpu>, C<cpu_pinned> and C<cpu_shared>.

=head2 device_type, device_id

The two parts.

=head2 scope

Runs a block in which this is the context of new arrays.

=head2 current

A class method: the context of the innermost C<scope>, or else C<cpu(0)>.

=head2 num_gpus

A class method: how many GPUs the library can use.

=cut
