package AI::MXNet::DataBatch;

# The arrays for one step.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED as_list options);
use AI::MXNet::NDArray        ();
use AI::MXNet::NDArray::Calls qw(array_handles);

sub new ($class, @args) {
    my %self = options(\@args, data => REQUIRED, label => undef, pad => 0, index => undef);
    for my $role (qw(data label)) {
        $self{$role} = [as_list($self{$role})];
        array_handles("an item of $role", $self{$role}->@*);
    }
    return bless \%self, $class;
}

sub data ($self)  { return $self->{data} }
sub label ($self) { return $self->{label} }
sub pad ($self)   { return $self->{pad} }
sub index ($self) { return $self->{index} }

1;
