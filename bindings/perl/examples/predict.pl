#!/usr/bin/env perl
use v5.36;

use AI::MXNet    qw(mx);
use Getopt::Long qw(GetOptions);
use Pod::Usage   qw(pod2usage);

# By then the memory pools have reached their size.
use constant WARM_UP => 1000;

sub resident_kib () {
    open my $status, '<', '/proc/self/status' or die "cannot read /proc/self/status: $!\n";
    return (map { /^VmRSS:\s*(\d+)/ } <$status>)[0];
}

sub main () {
    GetOptions('repeat=i' => \(my $repeat = 1), help => \my $wants_help) or pod2usage(2);
    pod2usage(-exitval => 0, -verbose => 1)   if $wants_help;
    pod2usage('expected four files')          if @ARGV != 4;
    pod2usage('--repeat must be more than 0') if $repeat < 1;
    my ($symbol_file, $param_file, $input_file, $output_file) = @ARGV;

    my $model  = mx->model->Predictor({ symbol_file => $symbol_file, param_file => $param_file });
    my $inputs = mx->nd->load($input_file);
    die "$input_file: its arrays need the names of the inputs: @{ $model->input_names }\n"
        if ref $inputs ne 'HASH';

    my ($outputs, $warm_kib);
    for my $count (1 .. $repeat) {
        $outputs = $model->predict($inputs);
        $_->aspdl for @$outputs;
        $warm_kib = resident_kib if $count == WARM_UP;
    }
    printf "resident memory: %d KiB after %d predictions, %d KiB after %d\n",
        $warm_kib, WARM_UP, resident_kib, $repeat
        if $repeat > WARM_UP;
    mx->nd->save($output_file, $outputs, names => $model->output_names);
    return;
}

eval { main; 1 } or do {
    print STDERR 'predict: ', $@ isa AI::MXNet::Error ? $@->message . "\n" : $@;
    exit 1;
};

__END__

=head1 NAME

predict.pl - runs a model that was saved in any language

=head1 SYNOPSIS

    predict.pl [OPTIONS] SYMBOL_FILE PARAMS_FILE INPUT OUTPUT

    INPUT         a .params file of arrays that are named after the model's inputs
    OUTPUT        is written as a .params file of the outputs
    --repeat N    predict N times; above 1000, also print the resident memory
    --help        print this

=cut
