package AI::MXNet::RecordIO::File;

# Reads or writes the records of a file in order.

use v5.36;

use Scalar::Util qw(refaddr weaken);

use AI::MXNet::Arguments qw(REQUIRED choice_of options);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Files     qw(bytes_of);
use AI::MXNet::Native    qw(bytes_at c_bytes native native_result);

use parent 'AI::MXNet::Native::Handle';

# By address. Global destruction would be too late to finish them.
my %open_files;

END {
    local $?;
    $_->DESTROY for grep { $_ isa AI::MXNet::RecordIO::File } values %open_files;
}

sub new ($class, @args) {
    return $class->_opened(options(\@args, uri => REQUIRED, flag => REQUIRED));
}

sub _opened ($class, %self) {
    $self{uri}  = c_bytes('uri', $self{uri});
    $self{role} = choice_of('flag', $self{flag}, { r => 'Reader', w => 'Writer' });
    my $self = bless \%self, $class;
    $self->_open;
    return $self;
}

sub _open ($self) {
    $self->{handle} = native_result("MXRecordIO$self->{role}Create", $self->{uri});
    $self->{pid}    = $$;
    weaken($open_files{ refaddr $self } = $self);
    return;
}

# The handle, if the file is open for this.
sub _handle_to ($self, $action, $flag = $self->{flag}) {
    my $obstacle =
          !$self->{handle}                   ? 'it is closed'
        : $flag ne $self->{flag}             ? "it was opened with the flag '$self->{flag}'"
        : $flag eq 'w' && $self->{pid} != $$ ? 'another process opened it'
        :                                      return $self->{handle};
    return fail("cannot $action $self->{uri}: $obstacle");
}

sub write ($self, $record) {
    $record = bytes_of('a record', $record);
    return native(
        MXRecordIOWriterWriteRecord => $self->_handle_to('write to', 'w'), $record, length $record);
}

sub read ($self) {
    native(MXRecordIOReaderReadRecord => $self->_handle_to('read', 'r'), \my ($address, $size));
    return $address ? bytes_at($address, $size) : undef;
}

sub tell ($self) {
    return native_result("MXRecordIO$self->{role}Tell", $self->_handle_to('tell the place in'));
}

sub reset ($self) {
    $self->close;
    return $self->_open;
}

# A forked process leaves the finishing to its parent.
sub close ($self) {
    my $handle = delete $self->{handle} or return;
    delete $open_files{ refaddr $self };
    $self->_finish($handle) if $self->{flag} eq 'r' || $self->{pid} == $$;
    return;
}

sub _finish ($self, $handle) { return native("MXRecordIO$self->{role}Free", $handle) }

sub DESTROY ($self) {
    return if ${^GLOBAL_PHASE} eq 'DESTRUCT';
    local ($@, $!);
    eval { $self->close; 1 } or warn "$@";
    return;
}

1;
