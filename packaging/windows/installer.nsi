; Installs for one user, with no administrator. `build` defines NAME, VERSION and ICON, and writes lists.nsh.

Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma

!include LogicLib.nsh
!include MUI2.nsh
!include lists.nsh

!define PRODUCT "Checkpoint Browser"
!define PROGRAM "$INSTDIR\checkpoint-browser.exe"
!define FILE_TYPE CheckpointBrowser.Checkpoint
!define CLASSES Software\Classes
!define UNINSTALL_KEY Software\Microsoft\Windows\CurrentVersion\Uninstall\CheckpointBrowser

Name "${PRODUCT}"
OutFile "${NAME}-setup.exe"
InstallDir "$LOCALAPPDATA\Programs\${PRODUCT}"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_COMPONENTSPAGE_NODESC
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!insertmacro MUI_PAGE_COMPONENTS
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Always offered under "Open with", but the default only for a type that has none.
!macro Associate extension
    WriteRegStr HKCU "${CLASSES}\${extension}\OpenWithProgids" ${FILE_TYPE} ""
    ReadRegStr $0 HKCU "${CLASSES}\${extension}" ""
    ReadRegStr $1 HKLM "${CLASSES}\${extension}" ""
    ${If} "$0$1" == ""
        WriteRegStr HKCU "${CLASSES}\${extension}" "" ${FILE_TYPE}
    ${EndIf}
!macroend

!macro Dissociate extension
    ReadRegStr $0 HKCU "${CLASSES}\${extension}" ""
    ${If} $0 == ${FILE_TYPE}
        DeleteRegValue HKCU "${CLASSES}\${extension}" ""
    ${EndIf}
    DeleteRegValue HKCU "${CLASSES}\${extension}\OpenWithProgids" ${FILE_TYPE}
    DeleteRegKey /ifempty HKCU "${CLASSES}\${extension}\OpenWithProgids"
    DeleteRegKey /ifempty HKCU "${CLASSES}\${extension}"
!macroend

!macro TellExplorer
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

Section "The window and checkpoint-cli"
    SectionIn RO
    SetOutPath $INSTDIR
    Delete "$INSTDIR\checkpoint-cli-*-linux-*.tar.gz" ; That of an earlier version.
    File /r "${NAME}/*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\${PRODUCT}.lnk" "${PROGRAM}"

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${PRODUCT}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section "Open checkpoints with a double click"
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}" "" "Model checkpoint"
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro EachExtension Associate
    !insertmacro TellExplorer
SectionEnd

; Removes only the files that were installed, since the user may have put others beside them.
Section Uninstall
    ClearErrors
    Delete "${PROGRAM}"
    Delete "$INSTDIR\checkpoint-cli.exe"
    ${If} ${Errors}
        MessageBox MB_ICONSTOP "Close ${PRODUCT} and checkpoint-cli, then uninstall again." /SD IDOK
        Abort
    ${EndIf}
    !insertmacro RemoveFiles
    Delete "$INSTDIR\uninstall.exe"
    RMDir $INSTDIR
    Delete "$SMPROGRAMS\${PRODUCT}.lnk"

    !insertmacro EachExtension Dissociate
    DeleteRegKey HKCU "${CLASSES}\${FILE_TYPE}"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
    DeleteRegKey HKCU Software\checkpoint-browser ; The window's settings.
    !insertmacro TellExplorer
SectionEnd
