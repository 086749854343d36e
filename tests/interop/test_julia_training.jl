# Julia loads our exports of Flux and Lux runs without any GPU package, and Optimisers.jl takes the same next step.

using BSON, JLD2, Optimisers, Random, Test

include("julia_cli.jl")
include(joinpath(ROOT, "tests/fixtures/julia_training/cpu_types.jl"))

run_file(name) = "julia_training/$name"
other(extension) = extension == ".bson" ? ".jld2" : ".bson"

function next_step(saved)
    gradient = Optimisers.fmapstructure(x -> x isa Array ? cos.(x) : nothing, saved["model"])
    Optimisers.update(saved["optimiser"], saved["model"], gradient)
end

function test_resumes(loaded, expected)
    @test same(loaded, expected)
    @test same(next_step(loaded), next_step(expected))
    @test !same(last(next_step(loaded)), loaded["model"])
end

"The source of an export: the bytes of a fixture, changed by `change`."
function changed(change, name)
    path = tempname(SCRATCH) * last(splitext(name))
    write(path, change(read(fixture(name))))
    path
end

println("Julia $VERSION, JLD2 $(pkgversion(JLD2)), BSON $(pkgversion(BSON)), Optimisers $(pkgversion(Optimisers))")
@testset "Training resumes from our exports" begin
    @testset "$name there and back" for name in ["resume.jld2", "resume.bson", "layers.jld2", "layers.bson", "resume_jld2v0452.jld2"]
        extension = last(splitext(name))
        expected = original(run_file(replace(name, "_jld2v0452" => "")))
        there = export_file(fixture(run_file(name)), other(extension))
        for loaded in variables.([there, export_file(there, extension)])
            test_resumes(loaded, expected)
            startswith(name, "resume") || continue
            @test loaded["model"].layers[3].weight === loaded["model"].layers[4].weight
            @test loaded["optimiser"].layers[3].weight === loaded["optimiser"].layers[4].weight
        end
    end
    @testset "a script's struct" begin
        test_resumes(exported(run_file("own_struct.jld2"); as=".bson"), original(run_file("own_struct.jld2")))
        @test_throws ProcessFailedException export_file(fixture(run_file("own_struct.bson")), ".jld2")
        @test exported(run_file("own_struct.bson"), "--weights-only"; as=".jld2")["model"][1] isa Vector{Float32}
    end
    @testset "trailing bytes in $name" for name in ["resume.jld2", "resume.bson"]
        source = changed(bytes -> [bytes; bytes], run_file(name))
        @test same(variables(source), original(run_file(name)))
        test_resumes(variables(export_file(source, last(splitext(name)))), original(run_file(name)))
    end
    @testset "as $extension" for extension in [".jld2", ".bson"]
        @testset "generator_$name" for name in ["cuda5.jld2", "cuda5.bson", "cuda6.jld2", "cuda6.bson", "rocrand.jld2",
                                                "with_state.jld2", "reactant.jld2"]
            endswith(name, ".bson") && extension == ".jld2" && continue # BSON does not name the fields of Noise.
            @test same(exported(run_file("generator_$name"); as=extension), original(run_file("generator_cpu.jld2")))
        end
        @testset "lux_$name" for name in ["pjrt.jld2", "pjrt.bson", "pjrt_old.jld2", "ifrt.jld2", "pjrt_jld2v0452.jld2"]
            donor = fixture(run_file("lux_cpu.jld2"))
            @test same(exported(run_file("lux_$name"), "--fill-from", donor; as=extension), read_variables(donor))
        end
        @testset "$name" for name in ["lux_numbers.jld2", "lux_numbers.bson"]
            donor = fixture(run_file("lux_numbers_cpu.jld2"))
            @test same(exported(run_file(name), "--fill-from", donor; as=extension), read_variables(donor))
        end
        @testset "views_$name" for name in ["elements.jld2", "elements.bson", "bytes.bson"]
            @test same(exported(run_file("views_$name"); as=extension)["ps"], (weight=Float32[3 5; 4 6], bias=Float32.(21:24)))
        end
    end
end
