package TrainerCommand;

# The command line that the trainers share.

use v5.36;

use Exporter       qw(import);
use File::Basename qw(basename dirname);
use Getopt::Long   qw(GetOptions);
use Pod::Usage     qw(pod2usage);

our @EXPORT_OK = qw(run_trainer);

sub _options (%defaults) {
    my %option = (data => '/usr/share/datasets/fashion-mnist', seed => 0, %defaults);
    GetOptions(\%option, qw(data=s epochs=i batch-size=i lr=f seed=i max-batches=i output=s help))
        or pod2usage(2);
    pod2usage(-exitval => 0, -verbose => 1) if $option{help};
    pod2usage("unexpected argument '$ARGV[0]'") if @ARGV;
    for my $name (qw(epochs batch-size lr max-batches)) {
        pod2usage("--$name must be more than 0") if ($option{$name} // 1) <= 0;
    }
    pod2usage('--lr must be finite') if $option{lr} == 'inf';
    die "--output: cannot write in the folder of $option{output}\n"
        if defined $option{output} && !-w dirname("$option{output}-symbol.json") . '/.';
    return %option;
}

# Calls `$train` with the options, and prints the accuracy that it returns or why it failed.
sub run_trainer ($train, %defaults) {
    my $accuracy = eval { $train->(_options(%defaults)) };
    return printf "test accuracy: %.4f\n", $accuracy if defined $accuracy;
    print STDERR basename($0, '.pl'), ': ', $@ isa AI::MXNet::Error ? $@->message . "\n" : $@;
    exit 1;
}

1;
