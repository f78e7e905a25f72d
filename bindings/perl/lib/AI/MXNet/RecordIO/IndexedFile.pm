package AI::MXNet::RecordIO::IndexedFile;

# A RecordIO file with an index: a line of text for each record, with its key and its offset.

use v5.36;

use File::Basename qw(dirname);
use File::Spec;

use AI::MXNet::Arguments qw(REQUIRED options);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Files     qw(read_bytes write_bytes);
use AI::MXNet::Native    qw(c_bytes c_string native);

use parent 'AI::MXNet::RecordIO::File';

sub new ($class, @args) {
    my %self = options(\@args, idx_path => REQUIRED, uri => REQUIRED, flag => REQUIRED);

    # The index is written at the end, when the current folder may be another.
    my $path = $self{idx_path} = File::Spec->rel2abs(c_bytes('idx_path', $self{idx_path}));
    fail("$path: the index needs a file of its own") if $path eq File::Spec->rel2abs($self{uri});
    fail("cannot write $path") if $self{flag} eq 'w' && (-d $path || !-w dirname($path));
    return $class->_opened(%self);
}

sub _open ($self) {
    @$self{qw(keys offsets)} = ([], {});
    $self->_read_index if $self->{flag} eq 'r';
    return $self->SUPER::_open;
}

sub _read_index ($self) {
    my @lines = split /\r\n?|\n/, read_bytes($self->{idx_path}) =~ s/\A\xEF\xBB\xBF//r;
    for my $place (grep { $lines[$_] =~ /\S/ } CORE::keys @lines) {
        my ($key, $offset) = $lines[$place] =~ /\A([^\t]+?)[\t ]+([0-9]+)\s*\z/
            or fail("$self->{idx_path}, line ${\ ($place + 1)}: expected a key and an offset");
        utf8::decode($key);
        $self->_add($key, $offset);
    }
    return;
}

sub _add ($self, $key, $offset) {
    push $self->{keys}->@*, $key if !exists $self->{offsets}{$key};
    $self->{offsets}{$key} = $offset;
    return;
}

sub _finish ($self, $handle) {
    $self->SUPER::_finish($handle);
    return if $self->{flag} eq 'r';
    utf8::encode(my $index = join '', map { "$_\t$self->{offsets}{$_}\n" } $self->{keys}->@*);
    return write_bytes($self->{idx_path}, $index);
}

sub keys ($self) { return [$self->{keys}->@*] }

sub seek ($self, $key) {
    my $handle = $self->_handle_to('seek in', 'r');
    my $offset = $self->{offsets}{ c_string('the key', $key) }
        // fail("$self->{idx_path} has no key ${\ shown($key)}");
    return native(MXRecordIOReaderSeek => $handle, $offset);
}

sub read_idx ($self, $key) {
    $self->seek($key);
    return $self->read // fail("$self->{uri} ends before the record ${\ shown($key)}");
}

sub write_idx ($self, $key, $record) {
    fail("the key is ${\ shown($key)}; it cannot be empty, or hold a tab or a line break")
        if c_string('the key', $key) !~ /\A[^\t\r\n]+\z/;
    my $offset = $self->tell;
    $self->write($record);
    return $self->_add($key, $offset);
}

1;
