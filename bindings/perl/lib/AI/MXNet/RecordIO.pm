package AI::MXNet::RecordIO;

use v5.36;

use Scalar::Util qw(looks_like_number);

use AI::MXNet::Arguments qw(integer_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Files     qw(bytes_of);
use AI::MXNet::RecordIO::File;
use AI::MXNet::RecordIO::IndexedFile;

# The count of the labels that follow, or else 0 and the one label; and two ids.
my $HEADER      = '(L f Q Q)<';
my $HEADER_SIZE = 24;

sub MXRecordIO ($, @args)        { return AI::MXNet::RecordIO::File->new(@args) }
sub MXIndexedRecordIO ($, @args) { return AI::MXNet::RecordIO::IndexedFile->new(@args) }

sub pack ($, $header, $bytes) {
    fail("the header is ${\ shown($header)}; expected a hash of label, id and id2")
        if ref $header ne 'HASH' || grep { !/\A(?:flag|label|id2?)\z/ } keys %$header;
    my $label  = $header->{label} // fail('the header has no label');
    my @labels = ref $label eq 'ARRAY' ? @$label : $label;
    for my $item (grep { ref || !looks_like_number($_) } @labels) {
        fail("a label is ${\ shown($item)}; expected a number");
    }
    my @ids = map { integer_of($_, $header->{$_} // 0, 0) } qw(id id2);
    my @head = ref $label ? (scalar @labels, 0, @ids, @labels) : (0, $label, @ids);
    return CORE::pack("$HEADER f<*", @head) . bytes_of('the contents', $bytes);
}

sub unpack ($, $record) {
    my $size = length bytes_of('the record', $record);
    fail("the record has $size bytes, and a header takes $HEADER_SIZE") if $size < $HEADER_SIZE;
    my %header;
    @header{qw(flag label id id2)} = CORE::unpack $HEADER, $record;
    my $end = $HEADER_SIZE + 4 * $header{flag};
    fail("the header claims $header{flag} labels, but the record has $size bytes") if $end > $size;
    $header{label} = [CORE::unpack "x$HEADER_SIZE f<$header{flag}", $record] if $header{flag};
    return \%header, substr $record, $end;
}

1;

__END__

=head1 NAME

AI::MXNet::RecordIO - many records of bytes in one file

=head1 SYNOPSIS

    my $writer = mx->recordio->MXRecordIO('images.rec', 'w');
    $writer->write(mx->recordio->pack({ label => 3, id => 0 }, $jpeg));
    $writer->close;

    my $reader = mx->recordio->MXRecordIO('images.rec', 'r');
    while (defined(my $record = $reader->read)) {
        my ($header, $bytes) = mx->recordio->unpack($record);
    }

=head1 CLASS METHODS

C<< mx->recordio >> is this class.

=head2 MXRecordIO

    mx->recordio->MXRecordIO(uri => $path, flag => 'r')

Opens a file to read (C<r>) or to write (C<w>). It has these methods:

=over

=item write

Adds a record. Only the process that opened the file may.

=item read

The next record, or undef at the end.

=item tell

The offset of the next record.

=item reset

Opens the file again. For a writer, that empties it.

=item close

Finishes the file, and dies if that fails. A writer is also closed when it goes out of scope or the
program ends, where a failure can only be a warning.

=back

=head2 MXIndexedRecordIO

    mx->recordio->MXIndexedRecordIO(idx_path => $index, uri => $path, flag => 'r')

The same with an index, in a local text file that C<close> writes. It also has
C<write_idx($key, $bytes)>, C<read_idx($key)>, C<seek($key)> and C<keys>.

=head2 pack, unpack

Put a header before an image's bytes, as C<ImageRecordIter> expects, and part the two again. The
header is a hash of C<label>, which is a number or a list of them, C<id> and C<id2>.

=cut
