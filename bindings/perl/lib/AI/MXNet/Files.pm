package AI::MXNet::Files;

# Whole local files, for the few that the library does not read and write itself.

use v5.36;

use Cwd            ();
use Exporter       qw(import);
use File::Basename qw(dirname);

use AI::MXNet::Error  qw(fail);
use AI::MXNet::Native qw(c_bytes);

our @EXPORT_OK = qw(read_bytes write_bytes bytes_of);

# A string whose buffer holds just its bytes.
sub bytes_of ($role, $value) {
    fail("$role must be a string of bytes")
        if !defined $value || ref $value || !utf8::downgrade($value, 1);
    return $value;
}

sub read_bytes ($path) {
    open my $file, '<:raw', c_bytes('the file name', $path) or fail("cannot open $path: $!");
    local $/;
    return readline($file) // fail("cannot read $path: $!");
}

# If this fails, the old file stays whole.
sub write_bytes ($path, $bytes) {
    require File::Temp;
    $bytes = bytes_of('the contents', $bytes);
    my $target = Cwd::realpath(c_bytes('the file name', $path)) // fail("cannot write $path: $!");
    my $mode   = -e $target ? (stat _)[2] & oct 7777 : oct(666) & ~umask;
    my $draft  = eval { File::Temp->new(DIR => dirname($target), TEMPLATE => '.mxnet-XXXXXX') }
        or fail("cannot write $path: $!");
    local ($,, $\);
    my $is_done = binmode($draft) && print({$draft} $bytes) && $draft->flush && $draft->sync
        && chmod($mode, $draft) && close($draft) && rename($draft->filename, $target);
    fail("cannot write $path: $!") if !$is_done;
    $draft->unlink_on_destroy(0);
    return;
}

1;
